"""Learns from the system which files changed, so that a long-lived store need not scan on each read."""

from __future__ import annotations

import errno
import os
import sys
import threading
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer

from flyto_memory.core.names import STATE, is_stored
from flyto_memory.folder.network import is_on_network
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import BARRIER

_BARRIER_SECONDS = 1.0
_KINDS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileDeletedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent),
]


class Watcher(events.FileSystemEventHandler):
    """Collects a folder's changes, calling `on_change` on its own thread. Raises OSError if it cannot watch."""

    def __init__(self, folder: Folder, on_change: Callable[[], None] | None = None) -> None:
        if is_on_network(folder.root):
            raise OSError(errno.ENOTSUP, "a network folder does not report the changes of other machines")
        self._folder = folder
        self._on_change = on_change
        self._mutex = threading.Lock()
        self._changed: set[str] | None = None  # None means that anything may have changed
        self._barriers: dict[str, threading.Event] = {}
        self._observer = Observer()
        self._observer.daemon = True
        self._observer.schedule(self, folder.root, recursive=True, event_filter=_KINDS)
        self._observer.start()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._note(None)
            return
        for absolute in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(absolute)[len(self._folder.root) + 1 :].replace(os.sep, "/")
            if barrier := self._barriers.get(path):
                barrier.set()
            elif event.is_directory and not (path + "/").startswith(STATE):
                self._note(None)
            elif is_stored(path):
                self._note(path)

    def _note(self, path: str | None) -> None:
        with self._mutex:
            if path is None:
                self._changed = None
            elif self._changed is not None:
                self._changed.add(path)
        if self._on_change:
            self._on_change()

    def take_changes(self) -> set[str] | None:
        """The paths changed before this call; None when only a scan can tell. Raises OSError if events have stopped.

        Events arrive in order, so once the one for a file that we create has come, all earlier ones have too.
        """
        if sys.platform == "darwin":
            # macOS may drop events, and watchdog does not pass that on.
            return None
        name = BARRIER + os.urandom(6).hex()
        arrived = self._barriers[name] = threading.Event()
        try:
            os.close(os.open(self._folder.join(name), os.O_WRONLY | os.O_CREAT, 0o600))
            try:
                if not arrived.wait(_BARRIER_SECONDS):
                    raise TimeoutError("no change events arrive")
            finally:
                os.unlink(self._folder.join(name))
        finally:
            del self._barriers[name]
        with self._mutex:
            changed, self._changed = self._changed, set()
        return changed

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
