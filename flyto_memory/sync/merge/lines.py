"""A three-way merge of lines. It touches no disk."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

# Past this many pairs of lines, difflib may skip very common lines, or its time would be quadratic.
_EXACT_PAIRS = 250_000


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


def _hunks(base: list[str], side: list[str], number: int) -> Iterator[_Hunk]:
    shortest, head, tail = min(len(base), len(side)), 0, 0
    while head < shortest and base[head] == side[head]:
        head += 1
    while tail < shortest - head and base[-1 - tail] == side[-1 - tail]:
        tail += 1
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _EXACT_PAIRS)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            yield _Hunk(head + start, head + end, number, new[first:last])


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
