"""`ScriptedModel`, a `Model` that says what a test tells it to."""

from __future__ import annotations

import threading
from collections.abc import Callable


class ScriptedModel:
    """Gives its replies in order: text is returned, an exception raised, and a function called as a `Model`.

    `calls` holds each (system, user) that it was given. One call too many raises AssertionError.
    """

    def __init__(self, *replies: str | BaseException | Callable[[str, str], str]) -> None:
        self.calls: list[tuple[str, str]] = []
        self._replies = replies
        self._mutex = threading.Lock()

    def __call__(self, system: str, user: str) -> str:
        with self._mutex:
            number = len(self.calls)
            self.calls.append((system, user))
        if number >= len(self._replies):
            raise AssertionError(f"the model was called {number + 1} times, and has {len(self._replies)} replies")
        reply = self._replies[number]
        if isinstance(reply, BaseException):
            raise reply
        return reply if isinstance(reply, str) else reply(system, user)
