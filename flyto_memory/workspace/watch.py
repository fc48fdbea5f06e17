"""Follows hand edits in memory folders: syncs them, and keeps MEMORY.md current."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Generator, Mapping
from typing import NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.folder.watcher import Watcher
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.sync.adapter import SyncResult

# An editor saves in several steps, so a sync waits for a quiet moment, but not for ever.
_QUIET_SECONDS, _LONGEST_WAIT = 0.3, 3.0
POLL_SECONDS = 2.0


class Started(NamedTuple):
    """A folder is now followed. `no_events` says why it must be polled instead of watched, if so."""

    no_events: OSError | None


News = Started | SyncResult | Exception


def follow(stores: Mapping[str, FileStore], interval: float) -> Generator[tuple[str, News], None, None]:
    """Runs until it is closed, and yields each layer's news. With no change here, it pulls every `interval` seconds."""
    changed = threading.Event()
    followers = {name: _Follower(store, changed) for name, store in stores.items()}
    with contextlib.ExitStack() as stack:
        for name, follower in followers.items():
            yield name, follower.start(stack)
        while True:
            for name, follower in followers.items():
                if (news := follower.catch_up(interval)) is not None:
                    yield name, news
            if changed.wait(min(interval, POLL_SECONDS)):
                _wait_for_quiet(changed)


def _wait_for_quiet(changed: threading.Event) -> None:
    end = time.monotonic() + _LONGEST_WAIT
    changed.clear()
    while changed.wait(_QUIET_SECONDS) and time.monotonic() < end:
        changed.clear()


class _Follower:
    """Keeps one layer current."""

    def __init__(self, store: FileStore, changed: threading.Event) -> None:
        self._store = store
        self._changed = changed
        self._watcher: Watcher | None = None
        self._dirty = True
        self._last_run = 0.0
        self._last_news: object = None

    def start(self, stack: contextlib.ExitStack) -> Started:
        try:
            self._update_unsynced()  # creates the folder of a project that has none yet
            self._watcher = Watcher(inner(self._store).folder, self._notice)
        except OSError as error:
            return Started(error)
        stack.callback(self._watcher.close)
        return Started(None)

    def _update_unsynced(self) -> None:
        if inner(self._store).driver is None and not inner(self._store).read_only:
            self._store.update_index()

    def _notice(self) -> None:
        self._dirty = True
        self._changed.set()

    def catch_up(self, interval: float) -> News | None:
        """Syncs or updates the folder if that is due. Returns the result or the error, unless it is nothing new."""
        if self._watcher and not self._dirty and time.monotonic() - self._last_run < interval:
            return None
        self._dirty, self._last_run, last = False, time.monotonic(), self._last_news
        try:
            self._update_unsynced()
            if inner(self._store).driver is None:
                return None
            result = self._store.sync()
        except BrokenPipeError:
            raise
        except (FlytoMemoryError, OSError) as error:
            # An hour offline is one report, not sixty.
            self._last_news = str(error)
            return error if self._last_news != last else None
        self._last_news = result.reasons
        return result if result.pulled or result.pushed or result.conflicts or result.reasons != (last or {}) else None
