"""When each memory was last recalled on this machine, in `.flyto/usage`. Losing the file loses no memory."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable
from datetime import datetime

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.folder.paths import BINARY, Folder

_USAGE = ".flyto/usage"
_COMPACT_BYTES = 1 << 20


def record(folder: Folder, paths: Iterable[str], now: datetime) -> None:
    """Appends one line and takes no lock. With no paths, it only starts the clock."""
    with contextlib.suppress(OSError, FlytoMemoryError):
        path = folder.join(folder.resolve(_USAGE))
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | BINARY, 0o600)
        try:
            line = _line(now.timestamp(), paths)
            os.write(descriptor, line)
            size = os.fstat(descriptor).st_size
        finally:
            os.close(descriptor)
        if size // _COMPACT_BYTES > (size - len(line)) // _COMPACT_BYTES:
            from flyto_memory.folder.atomic import replace_file

            since, used = read(folder)
            lines = [_line(since or 0, ()), *(_line(moment, [name]) for name, moment in used.items())]
            replace_file(path, b"".join(lines))


def read(folder: Folder) -> tuple[float | None, dict[str, float]]:
    """When recording began (None if it has not), and each path's last use, as POSIX times."""
    found = folder.read(_USAGE)
    since, used = None, dict[str, float]()
    for line in found.data.splitlines() if found else ():
        with contextlib.suppress(ValueError, TypeError):
            moment, *paths = json.loads(line)
            since = min(float(moment), since or float(moment))
            used.update({path: max(moment, used.get(path, 0)) for path in paths})
    return since, used


def _line(moment: float, paths: Iterable[str]) -> bytes:
    return json.dumps([int(moment), *paths]).encode() + b"\n"
