"""Applies a model's edit, made on the text that it was shown, to the real text with its secrets."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flyto_memory.agent.render import as_shown
from flyto_memory.core.errors import GuardRejected, InvalidEntry
from flyto_memory.core.escaping import as_data, printable
from flyto_memory.core.secrets.scan import MASK_PREFIX, find_secrets
from flyto_memory.stores.inner import Mask

_ESCAPED = "&lt;"
_AROUND = "edit the text around the hidden secret, or keep its whole mask as it is"


class _Swap(NamedTuple):
    """One replacement made by a step of `as_shown`: its input from `start` to `end` became `label`, at `place`."""

    place: int
    label: str
    start: int
    end: int


class MaskedText:
    """A text and its masked form, `shown`. Only that is searched, so a model cannot learn a secret by guessing."""

    def __init__(self, real: str, mask: Mask) -> None:
        self._real = real
        self._mask = mask
        self.shown = as_shown(real, mask)

    def locate(self, old: str) -> int:
        """Where `old` starts. Raises InvalidEntry unless it occurs exactly once."""
        if not old:
            raise InvalidEntry("the text to replace is empty; quote a part that occurs exactly once")
        places: list[int] = []
        while len(places) < 10 and (place := self.shown.find(old, places[-1] + 1 if places else 0)) >= 0:
            places.append(place)
        if not places:
            raise InvalidEntry("the text to replace does not occur; read the memory again and quote it exactly")
        if len(places) > 1:
            lines = ", ".join(dict.fromkeys(str(self.shown.count("\n", 0, place) + 1) for place in places))
            raise InvalidEntry(f"the text to replace occurs more than once, on lines {lines}; quote more around it")
        return places[0]

    def spliced(self, start: int, end: int, new: str) -> str:
        """The real text, with `new` in place of `shown[start:end]`. A mask kept in `new` keeps its secret."""
        if self.shown == self._real:
            return self._real[:start] + new + self._real[end:]
        steps = self._steps()
        as_seen = self.shown[:start] + new + self.shown[end:]
        start, end = _stretch(steps, start, end)
        stand_ins = sorted(
            (*_stretch(steps[:depth], swap.start, swap.end), swap.label)
            for depth, swaps in enumerate(steps)
            for swap in swaps
            if swap.label
        )
        inside = [(label, self._real[at:to]) for at, to, label in stand_ins if start <= at < end]
        for label in dict.fromkeys(label for label, _ in inside):
            reals = [real for other, real in inside if other == label]
            first, *rest = new.split(label)
            if len(rest) == len(reals):
                new = first + "".join(real + part for real, part in zip(reals, rest, strict=True))
            elif rest and label != _ESCAPED:
                raise InvalidEntry(f"it is not clear which secret each mask stands for; {_AROUND}")
        result = self._real[:start] + new + self._real[end:]
        secrets = {printable(self._real[at:to]) for at, to, label in stand_ins if label != _ESCAPED}
        after = as_shown(result, self._mask) if secrets else as_seen
        if after != as_seen and any(after.count(secret) > as_seen.count(secret) for secret in secrets):
            raise GuardRejected("this edit would uncover a hidden secret; leave the words next to its mask as they are")
        return result

    def _steps(self) -> list[list[_Swap]]:
        """What each step of `as_shown` replaced."""
        masked = self._mask(self._real)
        visible = printable(masked)
        dropped = "".join(char for char in set(masked) if not printable(char))
        return [
            _swaps(masked, _secrets(self._real)) if masked != self._real else [],
            _swaps(visible, _each(f"[{re.escape(dropped)}]+", masked, "")) if dropped else [],
            _swaps(as_data(visible), _each("<", visible, _ESCAPED)),
        ]


def _secrets(text: str) -> Iterator[tuple[str, int, int]]:
    return ((f"{MASK_PREFIX}{finding.rule}]", finding.start, finding.end) for finding in find_secrets(text))


def _each(pattern: str, text: str, label: str) -> Iterator[tuple[str, int, int]]:
    return ((label, *found.span()) for found in re.finditer(pattern, text))


def _swaps(output: str, candidates: Iterable[tuple[str, int, int]]) -> list[_Swap]:
    """Those of the candidates that were replaced: a secret may be allowed, and most `<` open no tag of ours."""
    swaps, shift = [], 0
    for label, start, end in candidates:
        if output.startswith(label, start + shift):
            swaps.append(_Swap(start + shift, label, start, end))
            shift += len(label) - (end - start)
    return swaps


def _stretch(steps: list[list[_Swap]], start: int, end: int) -> tuple[int, int]:
    """Maps a range of the steps' output back to their input, leaving out invisible characters at its edges."""
    for swaps in reversed(steps):
        start = _back(swaps, start, bisect_right(swaps, start, key=lambda swap: swap.place))
        end = max(start, _back(swaps, end, bisect_left(swaps, end, key=lambda swap: swap.place)))
    return start, end


def _back(swaps: list[_Swap], place: int, passed: int) -> int:
    if not passed:
        return place
    last = swaps[passed - 1]
    if (beyond := place - last.place - len(last.label)) >= 0:
        return last.end + beyond
    if place == last.place:
        return last.start
    raise InvalidEntry(f"the text to replace starts or ends inside a mask or an escape; {_AROUND}")
