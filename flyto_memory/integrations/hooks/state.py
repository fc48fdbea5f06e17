"""What the hooks remember of one agent session, from one process to the next. It holds no memory text."""

from __future__ import annotations

import contextlib
import json
import os
import time

from flyto_memory.core.entry import revision_of
from flyto_memory.folder.paths import flyto_home, make_home
from flyto_memory.folder.state import read_json, write_json

_VERSION = 1
_MOST_SHOWN = 2000
_MOST_SESSIONS = 500
_KEPT_SECONDS = 30 * 24 * 3600


class HookState:
    """One session's state. Losing it repeats a memory at worst, so it is neither locked nor flushed to the disk.

    `shown` marks the memories in the agent's history, `block_owed` says that a compaction took the system block, and
    `synced` stands for the files as they were when the session last asked for a sync.
    """

    def __init__(self, agent: str, session: str) -> None:
        name = revision_of(json.dumps([agent, session]).encode())[:32]
        self._path = flyto_home("sessions", f"{name}.json") if session else None
        self._saved = self._load()
        self.shown, self.block_owed, self.synced = set(self._saved[0]), self._saved[1], self._saved[2]

    def _load(self) -> tuple[list[str], bool, int]:
        held = read_json(self._path) if self._path else {}
        with contextlib.suppress(ValueError, TypeError, LookupError):
            if held["version"] == _VERSION:
                return list(map(str, held["shown"])), bool(held["block_owed"]), int(held["synced"])
        return [], False, 0

    def save(self) -> None:
        earlier = [mark for mark in self._saved[0] if mark in self.shown]
        shown = [*earlier, *sorted(self.shown.difference(earlier))][-_MOST_SHOWN:]
        if self._path is None or (shown, self.block_owed, self.synced) == self._saved:
            return
        folder = os.path.dirname(self._path)
        if not os.path.exists(self._path):
            make_home()
            os.makedirs(folder, exist_ok=True)
            _prune(folder)
        held = {"version": _VERSION, "shown": shown, "block_owed": self.block_owed, "synced": self.synced}
        write_json(self._path, held, durable=False)


def _prune(folder: str) -> None:
    """Makes room for one more session. An ended one stays for a while, because it may be resumed."""
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        newest = sorted(((entry.stat().st_mtime, entry.path) for entry in entries), reverse=True)
        for position, (moment, path) in enumerate(newest, 1):
            if position >= _MOST_SESSIONS or moment < time.time() - _KEPT_SECONDS:
                os.unlink(path)
