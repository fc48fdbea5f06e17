"""When each memory was last recalled on this machine, in `.flyto/usage`. Losing the file loses no memory."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Iterable
from datetime import datetime

from flyto_memory.core.entry import File
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.folder.paths import BINARY, Folder
from flyto_memory.folder.state import USAGE, read_own

_HEAD = b'{"version": 1}'
_COMPACT_BYTES = 1 << 20


def record(folder: Folder, paths: Iterable[str], now: datetime) -> None:
    """Notes that `paths` were recalled, taking no lock. With no paths, it only marks when the record began."""
    with contextlib.suppress(OSError, FlytoMemoryError):
        path = folder.join(folder.resolve(USAGE))
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | BINARY, 0o600)
        try:
            size = os.fstat(descriptor).st_size
            # The newline comes first, so that a torn line cannot swallow the next.
            written = os.write(descriptor, (b"" if size else _HEAD) + _line(now.timestamp(), paths))
        finally:
            os.close(descriptor)
        if (size + written) // _COMPACT_BYTES > size // _COMPACT_BYTES:
            from flyto_memory.folder.atomic import replace_file

            if data := _compact(folder, ()):
                replace_file(path, data)


def without(folder: Folder, paths: Collection[str]) -> dict[str, File | None]:
    """The write that takes these paths out of the record."""
    if read_own(folder, USAGE) is None:
        return {}
    data = _compact(folder, paths)
    return {USAGE: File(data, None, 0o600) if data else None}


def _compact(folder: Folder, dropped: Collection[str]) -> bytes:
    since, used = read(folder)
    if since is None:
        return b""
    lines = (_line(moment, [path]) for path, moment in used.items() if moment > since and path not in dropped)
    return b"".join([_HEAD, _line(since, ()), *lines])


def read(folder: Folder) -> tuple[float | None, dict[str, float]]:
    """The time since which no use is missing (None if nothing is recorded), and each path's last use. POSIX times."""
    found = folder.read(USAGE)
    since, used = None, dict[str, float]()
    for line in found.data.splitlines() if found else ():
        try:
            match json.loads(line):
                case [int(moment), *paths]:
                    since = moment if since is None else since
                    used.update({path: max(moment, used.get(path, 0)) for path in paths})
                case {"version": 1}:
                    pass
                case _:
                    since = None
        except (ValueError, TypeError, RecursionError):
            # Any memory may have been used in what is lost, so the clock starts again at the next line.
            since = None
    return since, used


def _line(moment: float, paths: Iterable[str]) -> bytes:
    return b"\n" + json.dumps([int(moment), *paths]).encode()
