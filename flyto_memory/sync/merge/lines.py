"""A three-way merge of lines. It touches no disk."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

# difflib's time grows faster than the number of pairs of lines, so it only gets stretches with up to this many.
_EXACT_PAIRS = 2_500
# A longer stretch is cut at lines that both sides have, and each piece again, up to this depth.
_DEEPEST = 12


class Clash(NamedTuple):
    """What each side made of the same lines."""

    local: list[str]
    remote: list[str]


class _Hunk(NamedTuple):
    """One side's `lines` in place of the base's from `start` to `end`."""

    start: int
    end: int
    side: int
    lines: list[str]


def merge_lines(base: list[str], local: list[str], remote: list[str], *, distinct: bool = False) -> list[str | Clash]:
    """The merged lines and clashes, in order. With `distinct`, a line that both sides add at one place is kept once."""
    merged: list[str | Clash] = []
    position = 0
    for group in _overlapping(sorted([*_hunks(base, local, 0), *_hunks(base, remote, 1)])):
        start, end = group[0].start, max(hunk.end for hunk in group)
        ours, theirs = (_patched(base, start, end, [hunk for hunk in group if hunk.side == side]) for side in (0, 1))
        merged += base[position:start]
        position = end
        if theirs in (ours, base[start:end]):
            merged += ours
        elif ours == base[start:end]:
            merged += theirs
        elif start == end:
            merged += _both(theirs, ours, distinct)
        elif any(hunk.lines for hunk in group):
            merged.append(Clash(ours, theirs))
    return [*merged, *base[position:]]


def _hunks(old: list[str], new: list[str], side: int, offset: int = 0, depth: int = 0) -> Iterator[_Hunk]:
    """The changes from `old`, which starts at line `offset` of the base, to `new`. It takes near linear time."""
    shortest, head, tail = min(len(old), len(new)), 0, 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while tail < shortest - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    if 1 < len(old) * len(new) <= _EXACT_PAIRS:
        for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind != "equal":
                yield _Hunk(offset + start, offset + end, side, new[first:last])
    elif old and new and depth < _DEEPEST and (anchors := _anchors(old, new)):
        start = first = 0
        for end, last in [*anchors, (len(old), len(new))]:
            if start < end or first < last:
                yield from _hunks(old[start:end], new[first:last], side, offset + start, depth + 1)
            start, first = end + 1, last + 1
    elif old or new:
        yield _Hunk(offset, offset + len(old), side, new)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of lines that stayed, as patience diff finds them: the longest run in order of those that occur once.

    With no such line, those that occur equally often on both sides are paired in turn.
    """
    places: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for number, line in enumerate(lines):
            places[line][side].append(number)
    even = [(before, after) for before, after in places.values() if len(before) == len(after)]
    chosen = [place for place in even if len(place[0]) == 1] or even
    pairs = sorted(pair for place in chosen for pair in zip(*place, strict=True))
    ends: list[int] = []  # for each length, the pair that ends the best run of that length
    earlier: list[int] = []
    for number, (_, place) in enumerate(pairs):
        length = bisect_left(ends, place, key=lambda end: pairs[end][1])
        earlier.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [number]
    run, last = [], ends[-1] if ends else -1
    while last >= 0:
        run.append(pairs[last])
        last = earlier[last]
    return run[::-1]


def _overlapping(hunks: list[_Hunk]) -> list[list[_Hunk]]:
    """Hunks that only touch are apart, unless both insert at one place."""
    groups: list[list[_Hunk]] = []
    reach = 0
    for hunk in hunks:
        if groups and (hunk.start < reach or groups[-1][0].start == hunk.start == hunk.end):
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
        reach = max(reach, hunk.end)
    return groups


def _patched(base: list[str], start: int, end: int, hunks: list[_Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in hunks:
        lines += base[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + base[start:end]


def _both(first: list[str], second: list[str], distinct: bool) -> list[str]:
    for longer, shorter in ((first, second), (second, first)):
        if shorter in (longer[: len(shorter)], longer[-len(shorter) :]):
            return longer
    seen = set(filter(str.strip, first)) if distinct else set()
    return first + [line for line in second if line not in seen]
