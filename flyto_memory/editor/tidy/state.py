"""What this machine knows about a folder's tidying: its last run, what is in use, and the last preview's replies."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flyto_memory.core.entry import revision_of
from flyto_memory.core.model import Model
from flyto_memory.core.names import is_memory
from flyto_memory.folder import usage
from flyto_memory.folder.history import History
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import TIDY, TIDY_REPLIES, read_state, write_state
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner

ACTION = "tidy"


class LastRun(NamedTuple):
    """The last tidy, in POSIX times. `reviewed` says when a model last looked at each path.

    Dates are in whole seconds, so `present` lists the memories from that very second, which would look new.
    """

    time: float | None
    reviewed: Mapping[str, float]
    present: Sequence[str] = ()


def last_run(folder: Folder) -> LastRun:
    match read_state(folder, TIDY):
        case {"time": float(time), "reviewed": dict(reviewed), "present": list(present)}:
            return LastRun(time, {path: at for path, at in reviewed.items() if isinstance(at, float)}, present)
    return LastRun(None, {})


def note_run(store: FileStore, reviewed: Mapping[str, float]) -> None:
    inside = inner(store)
    now = inside.settings.now().timestamp()
    present = [path for path, updated in ages(store) if updated >= int(now)]
    write_state(inside.folder, TIDY, LastRun(now, reviewed, present)._asdict())


def ages(store: FileStore) -> list[tuple[str, float]]:
    """Each memory's path and time of update, newest first and with no file read."""
    disk = inner(store).disk
    disk.refresh()
    return disk.query(lambda index: index.newest("path, updated", float("-inf")))


def last_uses(store: FileStore) -> tuple[float, dict[str, float]]:
    """When the record of use began, and each path's last use. A rename or a restore counts as a use."""
    inside = inner(store)
    folder, now = inside.folder, inside.settings.now()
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


class KeptReplies:
    """A `Model` that keeps its replies. With `reuse`, `tidy --apply` gets the preview's, and so the same plan."""

    def __init__(self, folder: Folder, model: Model, identity: str, *, reuse: bool) -> None:
        self._folder = folder
        self._model = model
        self._identity = identity
        self._replies = read_state(folder, TIDY_REPLIES) if reuse else {}

    def __call__(self, system: str, user: str) -> str:
        key = revision_of(ascii([self._identity, system, user]).encode())
        if not isinstance(self._replies.get(key), str):
            self._replies[key] = self._model(system, user)
        return str(self._replies[key])

    def keep(self) -> None:
        if self._replies:
            write_state(self._folder, TIDY_REPLIES, self._replies)


def forget_replies(folder: Folder) -> None:
    with contextlib.suppress(OSError):
        os.unlink(folder.join(folder.resolve(TIDY_REPLIES)))
