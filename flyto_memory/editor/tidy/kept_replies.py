"""Keeps a model's replies from `tidy` to `tidy --apply`, so that the plan applied is the one that was read."""

from __future__ import annotations

import contextlib
import os

from flyto_memory.core.entry import revision_of
from flyto_memory.core.model import Model
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import TIDY_REPLIES, read_state, write_state


class KeptReplies:
    """A `Model`. With `reuse`, a prompt that the last preview sent to the same model costs no second call."""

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
