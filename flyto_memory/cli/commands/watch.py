"""The `watch` command."""

from __future__ import annotations

import contextlib
import signal
import threading
import time

import click

from flyto_memory.cli.advice import advice_for
from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain
from flyto_memory.cli.session import Session
from flyto_memory.cli.sync_layers import say_result
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.folder.watcher import Watcher
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner

# An editor saves in several steps, so a sync waits for a quiet moment, but not for ever.
_QUIET_SECONDS, _LONGEST_WAIT = 0.3, 3.0
_POLL_SECONDS = 2.0


@click.command("watch")
@click.option(
    "--interval",
    type=click.FloatRange(min=0.1, max=86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often to pull when nothing changes here.",
)
@layer_option
@click.pass_obj
def watch_command(session: Session, interval: float, layer: str | None) -> None:
    """Sync hand edits as they happen, and keep MEMORY.md current.

    It runs until Ctrl-C. A sync that fails is reported, and tried again.
    """
    workspace = session.existing()
    stores = {layer: workspace.layer(layer)} if layer else workspace.layers()
    changed = threading.Event()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        followers = [_Follower(store, f"{name}: " * (len(stores) > 1), changed) for name, store in stores.items()]
        for follower in followers:
            stack.callback(follower.close)
            follower.start()
            complain("note", f"watching {follower.store.dir}")
        while True:
            for follower in followers:
                follower.catch_up(interval)
            if changed.wait(min(interval, _POLL_SECONDS)):
                _wait_for_quiet(changed)


def _wait_for_quiet(changed: threading.Event) -> None:
    end = time.monotonic() + _LONGEST_WAIT
    changed.clear()
    while changed.wait(_QUIET_SECONDS) and time.monotonic() < end:
        changed.clear()


class _Follower:
    """Keeps one layer current."""

    def __init__(self, store: FileStore, label: str, changed: threading.Event) -> None:
        self.store = store
        self._label = label
        self._changed = changed
        self._watcher: Watcher | None = None
        self._dirty = True
        self._last_run = 0.0
        self._last_news: object = None

    def start(self) -> None:
        folder = inner(self.store).folder
        try:
            if inner(self.store).driver is None and not inner(self.store).settings.read_only:
                self.store.update_index()  # creates the folder of a project that has none yet
            self._watcher = Watcher(folder, self._notice)
        except OSError as error:
            complain("warning", f"{self._label}no change events ({error.strerror}); looking every {_POLL_SECONDS:g} s")

    def _notice(self) -> None:
        self._dirty = True
        self._changed.set()

    def catch_up(self, interval: float) -> None:
        if self._watcher and not self._dirty and time.monotonic() - self._last_run < interval:
            return
        self._dirty, self._last_run = False, time.monotonic()
        try:
            if inner(self.store).driver:
                result = self.store.sync()
                if result.pulled or result.pushed or result.conflicts or result.reasons != (self._last_news or {}):
                    say_result(result, self._label, folder=self.store.dir)
                self._last_news = result.reasons
            elif not inner(self.store).settings.read_only:
                self.store.update_index()
        except (FlytoMemoryError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            # An hour offline is one line, not sixty.
            if (news := advice_for(error)) != self._last_news:
                complain("warning", self._label + news)
            self._last_news = news

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
