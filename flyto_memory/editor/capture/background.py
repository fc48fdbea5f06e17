"""Runs capture beside a conversation, on a thread that lives only while there is work."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from flyto_memory.core.model import Turn
from flyto_memory.core.store import Store
from flyto_memory.editor.capture.policies import CodingExtractor, MemoryExtractor
from flyto_memory.editor.capture.run import CaptureResult, capture
from flyto_memory.editor.capture.windows import shortened
from flyto_memory.editor.models.shown import is_own_prompt
from flyto_memory.stores.inner import inner

_ATTEMPTS = 5
_WAITING_WINDOWS = 50
_CLOSE_SECONDS = 120.0


class Backlog(NamedTuple):
    """What is not captured yet: the `turns` since `last_turn`, and the windows `waiting`, of which the first failed."""

    turns: Sequence[Turn] = ()
    saved: bool = False
    last_turn: int = 0
    waiting: Sequence[Sequence[Turn]] = ()
    failures: int = 0


class BackgroundCapture:
    """Captures windows of turns in order. A failed one is retried with the next window or flush, up to 5 times.

    `run` is `capture`, or a function like it that suits the `model`. `backlog` is what an earlier process left.
    """

    def __init__(
        self,
        store: Store,
        model: Callable[..., Any],
        *,
        extractor: MemoryExtractor | None = None,
        system: str | None = None,
        locale: str | None = None,
        run: Callable[..., CaptureResult] = capture,
        backlog: Backlog | None = None,
    ) -> None:
        backlog = backlog or Backlog()
        self._run = run
        self._store = store
        self._model = model
        self._extractor = extractor or CodingExtractor()
        self._system = system
        self._locale = locale
        self._inside = inner(store)
        self._mutex = threading.Lock()
        self._turns = list(backlog.turns)
        self._saved = backlog.saved
        self._last_turn = backlog.last_turn
        self._waiting = deque(map(list, backlog.waiting))
        self._failures = min(backlog.failures, _ATTEMPTS - 1)
        self._thread: threading.Thread | None = None
        self._wanted = False
        self._closed = False
        self._overdue: threading.Thread | None = None

    def observe(self, turn: Turn, *, saved: bool = False) -> None:
        """Notes a finished turn, and never waits. `saved` says that the agent wrote a memory itself during it."""
        # A host may pass every model call through its conversation, ours included.
        if threading.current_thread() is self._thread or is_own_prompt(turn.user):
            return
        with self._mutex:
            if self._closed:
                return
            self._turns.append(turn)
            self._saved = self._saved or saved
            count, last = self._last_turn + len(self._turns), self._last_turn
        try:
            due = self._extractor.should_extract(count, last)
        except Exception as error:
            self._inside.report("capture.failed", "warning", reason=type(error).__name__)
            return
        if due:
            self._start()

    def flush(self, timeout: float | None = None) -> bool:
        """Captures the turns so far, waits for that, and says whether none is left."""
        if threading.current_thread() is self._thread:
            return False
        if thread := self._start():
            thread.join(timeout)
            self._overdue = thread if thread.is_alive() else None
        return not self._waiting

    def backlog(self, timeout: float) -> Backlog:
        """Waits for the work that is running, and gives what is left, with its secrets masked."""
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join(timeout)
        with self._mutex:
            windows = [list(self._turns), *self._waiting]
            left = Backlog(saved=self._saved, last_turn=self._last_turn, failures=self._failures)
        turns, *waiting = ([shortened(turn, self._inside.mask) for turn in window] for window in windows)
        return left._replace(turns=turns, waiting=waiting)

    def close(self) -> None:
        """Flushes and ignores later turns. It waits two minutes at most, and not for work that a flush gave up on."""
        with self._mutex:
            closed, self._closed = self._closed, True
        if not closed:
            self.flush(0 if self._overdue and self._overdue.is_alive() else _CLOSE_SECONDS)

    def _start(self) -> threading.Thread | None:
        with self._mutex:
            skipped = "the agent saved" if self._saved else None
            if self._turns and not skipped:
                if len(self._waiting) < _WAITING_WINDOWS:
                    self._waiting.append(self._turns)
                else:
                    skipped = "too many windows are waiting"
            self._last_turn += len(self._turns)
            self._turns, self._saved, self._wanted = [], False, True
            if self._waiting and self._thread is None:
                self._thread = threading.Thread(target=self._work, name="flyto-capture", daemon=True)
                self._thread.start()
            thread = self._thread
        if skipped:
            self._inside.report("capture.skipped", reason=skipped)
        return thread

    def _work(self) -> None:
        done = True
        while True:
            with self._mutex:
                # After a failure, only a request that came in since is a reason to call again.
                if not (self._waiting and (done or self._wanted)):
                    self._thread = None
                    return
                window, self._wanted = self._waiting[0], False
            done = self._attempt(window)
            with self._mutex:
                self._failures = 0 if done else (self._failures + 1) % _ATTEMPTS
                if not self._failures:
                    self._waiting.popleft()

    def _attempt(self, window: list[Turn]) -> bool:
        try:
            turns = [shortened(turn, self._inside.mask) for turn in window]
            result = self._run(
                self._store, self._model, turns, extractor=self._extractor, locale=self._locale, system=self._system
            )
            reason = "no usable reply" if result.failed else None
        except Exception as error:
            reason = type(error).__name__
        if reason:
            self._inside.report("capture.failed", "warning", reason=reason, attempt=self._failures + 1)
        return reason is None
