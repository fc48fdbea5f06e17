"""What this machine knows about a folder's tidying: when it last ran, what it reviewed, and what is in use."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import is_memory
from flyto_memory.folder import usage
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.history import History
from flyto_memory.folder.paths import Folder
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner

ACTION = "tidy"
_STATE = ".flyto/tidy"


class LastRun(NamedTuple):
    """POSIX times. `reviewed` says when a model last looked at each path.

    Dates are in whole seconds, so `present` lists the memories that were already there and would pass for later ones.
    """

    time: float | None
    reviewed: Mapping[str, float]
    present: Sequence[str] = ()


def read_state(folder: Folder, path: str) -> dict[str, Any]:
    """Empty for a file that is missing or damaged."""
    with contextlib.suppress(ValueError, FlytoMemoryError):
        if (file := folder.read(path)) and isinstance(values := json.loads(file.data), dict):
            return values
    return {}


def write_state(folder: Folder, path: str, values: Mapping[str, Any]) -> None:
    """Losing this costs no memory, so a folder that cannot be written is no error."""
    with contextlib.suppress(OSError, FlytoMemoryError):
        folder.make_state()
        replace_file(folder.join(folder.resolve(path)), json.dumps({"version": 1, **values}).encode(), 0o600)


def last_run(folder: Folder) -> LastRun:
    match read_state(folder, _STATE):
        case {"time": float(time), "reviewed": dict(reviewed), "present": list(present)}:
            return LastRun(time, {path: at for path, at in reviewed.items() if isinstance(at, float)}, present)
    return LastRun(None, {})


def note_run(store: FileStore, reviewed: Mapping[str, float]) -> None:
    now = inner(store).settings.now().timestamp()
    present = [path for path, updated in ages(store) if updated >= int(now)]
    write_state(inner(store).folder, _STATE, LastRun(now, reviewed, present)._asdict())


def ages(store: FileStore) -> list[tuple[str, float]]:
    """Each memory's path and time of update, newest first and with no file read."""
    inner(store).disk.refresh()
    return inner(store).disk.query(lambda index: index.newest("path, updated", float("-inf")))


def last_uses(store: FileStore) -> tuple[float, dict[str, float]]:
    """Since when use is known, and each path's last. Renaming or restoring a memory is using it."""
    folder, now = inner(store).folder, inner(store).settings.now()
    since, used = usage.read(folder)
    if since is None:
        usage.record(folder, (), now)
        return now.timestamp(), {}
    for record in History(folder).records():
        if record.action != ACTION:
            for _, path in record.moves:
                if is_memory(path):
                    used[path] = max(used.get(path, 0), record.time.timestamp())
    return since, used
