"""One folder's record of what was shown and saved on this machine: a line of JSON for each occasion.

Hooks append to it with no lock, and never rewrite it. A full file becomes the older of two, which limits the size.
Losing either loses no memory.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.folder.home import flyto_home
from flyto_memory.folder.paths import BINARY, Folder, make_home
from flyto_memory.folder.state import ACTIVITY, OLDER, key_of

FILE_BYTES = 1 << 20
SHOWN, POINTER, SAVED, ARCHIVED = "shown", "pointer", "saved", "archived"
_LATEST_TIME = 2**37  # later than this, a time cannot be made a date
_CAREFULLY = BINARY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Item(NamedTuple):
    """One memory on one occasion. `how` is SHOWN, POINTER, SAVED or ARCHIVED, and `reasons` has its own words."""

    path: str
    name: str
    how: str
    reasons: Sequence[str] = ()


class Line(NamedTuple):
    """One occasion, as far as it concerns this folder. `kind` is SHOWN or SAVED, and `on` says what led to it.

    `session` and `project` are digests, and the second is empty in the project's own folder. `moves` has the pairs
    of paths of a batch, and `more` counts the items that a large one left out.
    """

    time: float
    kind: str
    on: str
    agent: str
    items: Sequence[Item] = ()
    characters: int = 0
    session: str = ""
    project: str = ""
    moves: Sequence[tuple[str, str]] = ()
    more: int = 0


def append(folder: Folder, line: Line) -> None:
    """Adds a line, or fails in silence."""
    with contextlib.suppress(OSError, FlytoMemoryError):
        path, data = _place(folder), _encoded(line)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | _CAREFULLY, 0o600)
        try:
            os.write(descriptor, data)
            end = os.lseek(descriptor, 0, os.SEEK_CUR)
        finally:
            os.close(descriptor)
        # Only the writer that crosses the limit does this, so that two cannot push out a full file with an empty one.
        if end // FILE_BYTES > (end - len(data)) // FILE_BYTES:
            os.replace(path, path + OLDER)


def keep_at_home(folder: Folder) -> bool:
    """From now on the record is in the home: for a folder that others read, or that we may not write.

    Returns whether that worked.
    """
    try:
        make_home()
        os.makedirs(flyto_home("activity"), exist_ok=True)
        os.close(os.open(_at_home(folder), os.O_WRONLY | os.O_CREAT | _CAREFULLY, 0o600))
    except OSError:
        return False
    return True


def read(folder: Folder) -> Iterator[Line]:
    """The lines, newest first. Each item has the path that its memory was last moved to."""
    try:
        path = _place(folder)
    except (OSError, FlytoMemoryError):
        return
    ends: dict[str, str] = {}
    for file in (path, path + OLDER):
        for line in _lines(file):
            if ends:
                yield line._replace(items=[item._replace(path=ends.get(item.path, item.path)) for item in line.items])
            else:
                yield line
            _step_back(line, ends)


def erase(folder: Folder, is_erased: Callable[[str, str], bool]) -> None:
    """Takes out each memory for whose last path and name `is_erased` holds, and every damaged line."""
    from flyto_memory.folder.atomic import replace_file

    for path in (folder.join(ACTIVITY), _at_home(folder)):
        ends: dict[str, str] = {}
        # In this order, lines that become the older file meanwhile are still met.
        for file in filter(os.path.isfile, (path, path + OLDER)):
            kept = []
            for line in _lines(file):
                items = [item for item in line.items if not is_erased(ends.get(item.path, item.path), item.name)]
                moves = [move for move, end in _step_back(line, ends) if not is_erased(end, "")]
                if items or moves or line.kind == SHOWN:
                    kept.append(_encoded(line._replace(items=items, moves=moves[::-1])))
            replace_file(file, b"".join(reversed(kept)), 0o600)


def _step_back(line: Line, ends: dict[str, str]) -> list[tuple[tuple[str, str], str]]:
    """Updates where each path leads for the lines before this one. Returns its moves, last first, with their ends."""
    found = []
    for source, target in reversed(line.moves):
        ends[source] = ends.pop(target, target)
        found.append(((source, target), ends[source]))
    return found


def _at_home(folder: Folder) -> str:
    return flyto_home("activity", key_of(os.path.normcase(os.path.realpath(folder.root))))


def _place(folder: Folder) -> str:
    path = _at_home(folder)
    return path if os.path.exists(path) or os.path.exists(path + OLDER) else folder.join(folder.resolve(ACTIVITY))


def _encoded(line: Line) -> bytes:
    values = {key: value for key, value in zip(Line._fields, line, strict=True) if value}
    # The newline comes first, so that a torn line cannot swallow the next.
    return b"\n" + json.dumps(values, separators=(",", ":")).encode()


def _lines(path: str) -> Iterator[Line]:
    data = b""
    with contextlib.suppress(OSError), open(os.open(path, os.O_RDONLY | _CAREFULLY), "rb") as file:
        data = file.read() or b""
    for text in reversed(data.split(b"\n")):
        try:
            line = _decoded(json.loads(text))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            continue
        if 0 < line.time < _LATEST_TIME:
            yield line


def _decoded(values: dict[str, Any]) -> Line:
    items = [Item(str(p), str(name), str(how), tuple(map(str, why))) for p, name, how, why in values.get("items", ())]
    return Line(
        float(values["time"]),
        str(values["kind"]),
        str(values.get("on", "")),
        str(values.get("agent", "")),
        items,
        int(values.get("characters", 0)),
        str(values.get("session", "")),
        str(values.get("project", "")),
        [(str(source), str(target)) for source, target in values.get("moves", ())],
        int(values.get("more", 0)),
    )
