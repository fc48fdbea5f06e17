"""Edits the hand-written text of MEMORY.md when a memory is retired or comes back."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable

from flyto_memory.core.encoding import split_lines
from flyto_memory.core.markdown.links import Link, find_links

_LIST_ITEM = r"\s*(?:[-*+]|\d+[.)])\s"


def take_lines(text: str, points_here: Callable[[Link], bool]) -> tuple[str, list[str]]:
    """Removes the list lines whose links all satisfy `points_here`, and returns a note for putting each back.

    A note is "LINE ANCHOR TEXT". The anchor is a checksum of the line above, which may be private and so is not copied.
    """
    removable: dict[int, bool] = {}
    number = position = 0
    for link in find_links(text):
        number += text.count("\n", position, link.start)
        position = link.start
        removable[number] = removable.get(number, True) and points_here(link)
    if not any(removable.values()):
        return text, []
    lines = split_lines(text)
    kept, notes = [], []
    for number, line in enumerate(lines):
        if removable.get(number) and re.match(_LIST_ITEM, line) and not re.search(r"\]\(\w+://", line):
            notes.append(f"{number} {_anchor(lines[number - 1] if number else '')} " + line.rstrip("\r\n"))
        else:
            kept.append(line)
    return "".join(kept), notes


def put_lines(text: str, notes: Iterable[str], eol: str) -> str:
    """Puts lines back under the line that they followed, or else at their old line number."""
    lines = split_lines(text)
    for note in notes:
        found = re.fullmatch(r"(\d{1,9}) ([0-9a-f]{8}) (.*)", note)
        if found is None or any(line.rstrip("\r\n") == found[3] for line in lines):
            continue
        was = int(found[1])
        places = [number + 1 for number, line in enumerate(lines) if was and _anchor(line) == found[2]]
        place = min(places, key=lambda number: abs(number - was), default=min(was, len(lines)))
        if place and not lines[place - 1].endswith("\n"):
            lines[place - 1] += eol
        lines.insert(place, found[3] + eol)
    return "".join(lines)


def _anchor(line: str) -> str:
    return f"{zlib.crc32(line.strip().encode()):08x}"


def revert_lines(before: str, after: str, now: str, eol: str) -> str | None:
    """`now` with the change from `before` to `after` taken back; None when a line of it was edited since."""
    old, new = ([line.rstrip("\r\n") for line in split_lines(text)] for text in (before, after))
    lines = split_lines(now)
    for added in (Counter(new) - Counter(old)).elements():
        places = [number for number, line in enumerate(lines) if line.rstrip("\r\n") == added]
        if not places:
            return None
        del lines[places[-1]]
    removed = set(old) - set(new)
    notes = [f"{n} {_anchor(old[n - 1] if n else '')} {line}" for n, line in enumerate(old) if line in removed]
    return put_lines("".join(lines), notes, eol)
