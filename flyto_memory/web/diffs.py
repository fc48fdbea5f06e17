"""Lays two texts out as the rows of a diff, with the words that changed marked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup, escape

from flyto_memory.core.encoding import decode
from flyto_memory.web.templating import visible

_CONTEXT = 3
# difflib's time grows with the pairs that it compares. Past this, a stretch is shown as replaced whole.
_MOST_PAIRS = 250_000


class Line(NamedTuple):
    number: int
    html: Markup


class Stretch(NamedTuple):
    """Lines that are the "same", that "changed", or that are the same and "folded" away."""

    kind: str
    old: list[Line]
    new: list[Line]

    @property
    def pairs(self) -> Iterator[tuple[Line | None, Line | None]]:
        return zip_longest(self.old, self.new)


def compare(old: bytes | str | None, new: bytes | str | None, shown: Callable[[str], str]) -> list[Stretch]:
    """Each text goes through `shown` whole, since a secret may span lines."""
    before, after = (_lines(text, shown) for text in (old, new))
    stretches = []
    for is_same, start, end, first, last in _stretches(before, after):
        left, right = _numbered(before, start, end), _numbered(after, first, last)
        if not is_same:
            for at in range(min(len(left), len(right))):
                one, other = _marked(before[start + at], after[first + at])
                left[at], right[at] = left[at]._replace(html=one), right[at]._replace(html=other)
            stretches.append(Stretch("changed", left, right))
            continue
        head, tail = _CONTEXT if start or first else 0, len(left) - (_CONTEXT if after[last:] or before[end:] else 0)
        cuts = [("same", 0, head), ("folded", head, tail), ("same", tail, None)] if tail - head > 2 else []
        stretches += [Stretch(kind, left[a:b], right[a:b]) for kind, a, b in cuts or [("same", 0, None)]]
    return [stretch for stretch in stretches if stretch.old or stretch.new]


def _lines(text: bytes | str | None, shown: Callable[[str], str]) -> list[str]:
    text = decode(text)[0] if isinstance(text, bytes) else text
    return visible(shown(text)).removesuffix("\n").split("\n") if text else []


def _numbered(lines: Sequence[str], start: int, end: int) -> list[Line]:
    return [Line(at + 1, escape(lines[at])) for at in range(start, end)]


def _stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """Whether each stretch is the same on both sides, and where it starts and ends on each."""
    shortest, head, tail = min(len(old), len(new)), 0, 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while tail < shortest - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    end, last = len(old) - tail, len(new) - tail
    yield True, 0, head, 0, head
    if (end - head) * (last - head) > _MOST_PAIRS:
        yield False, head, end, head, last
    else:
        for kind, a, b, c, d in SequenceMatcher(None, old[head:end], new[head:last], autojunk=False).get_opcodes():
            yield kind == "equal", head + a, head + b, head + c, head + d
    yield True, end, len(old), last, len(new)


def _marked(old: str, new: str) -> tuple[Markup, Markup]:
    before, after = (re.findall(r"\w+|\W", text) for text in (old, new))
    found = [(same, "".join(before[a:b]), "".join(after[c:d])) for same, a, b, c, d in _stretches(before, after)]
    # In lines with little in common, marks would be noise.
    if 4 * sum(len(words.strip()) for same, words, _ in found if same) < max(len(old), len(new)):
        return escape(old), escape(new)
    removed = (words if same or not words else Markup("<del>%s</del>") % words for same, words, _ in found)
    added = (words if same or not words else Markup("<ins>%s</ins>") % words for same, _, words in found)
    return Markup().join(removed), Markup().join(added)
