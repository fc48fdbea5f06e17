"""Applies a model's edit, made on the text that it was shown, to the real text with its secrets."""

from __future__ import annotations

from flyto_memory.core.errors import GuardRejected, InvalidEntry
from flyto_memory.core.escaping import as_data
from flyto_memory.core.secrets import MASK_PREFIX, find_secrets
from flyto_memory.stores.access import Mask

_ESCAPED = "&lt;"
_AROUND = "edit the text around the hidden secret, or keep its whole mask as it is"


class MaskedText:
    """Only `shown` is ever searched, so that a model cannot learn a secret by guessing at it."""

    def __init__(self, real: str, mask: Mask) -> None:
        self._real = real
        self._mask = mask
        self.shown = as_data(mask(real))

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
        edges, stand_ins = self._align()
        if start not in edges or end not in edges:
            raise InvalidEntry(f"the text to replace starts or ends inside a mask or an escape; {_AROUND}")
        as_seen = self.shown[:start] + new + self.shown[end:]
        inside = [(label, real) for place, label, real in stand_ins if start <= place < end]
        for label in dict.fromkeys(label for label, _ in inside):
            reals = [real for other, real in inside if other == label]
            first, *rest = new.split(label)
            if len(rest) == len(reals):
                new = first + "".join(real + part for real, part in zip(reals, rest, strict=True))
            elif rest and label != _ESCAPED:
                raise InvalidEntry(f"it is not clear which secret each mask stands for; {_AROUND}")
        result = self._real[: edges[start]] + new + self._real[edges[end] :]
        masked = self._mask(result)
        if any(masked.count(real) > as_seen.count(real) for _, label, real in stand_ins if label != _ESCAPED):
            raise GuardRejected("this edit would uncover a hidden secret; leave the words next to its mask as they are")
        return result

    def _align(self) -> tuple[dict[int, int], list[tuple[int, str, str]]]:
        """The real offset of each place where `shown` can be cut, and each stand-in's place, text and real text."""
        real, shown = self._real, self.shown
        secrets = {finding.start: finding for finding in find_secrets(real)}
        edges: dict[int, int] = {}
        stand_ins = []
        at = place = 0
        while at < len(real):
            edges.setdefault(place, at)
            secret, char = secrets.get(at), real[at]
            if secret and shown.startswith(label := f"{MASK_PREFIX}{secret.rule}]", place):
                stand_ins.append((place, label, real[at : secret.end]))
                at, place = secret.end, place + len(label)
                continue
            if shown.startswith(char, place) or char in "\u2028\u2029":
                place += 1
            elif char == "<":
                stand_ins.append((place, _ESCAPED, char))
                place += len(_ESCAPED)
            at += 1
        edges.setdefault(place, at)
        return edges, stand_ins
