"""The traces that hooks leave in the home: which events a session has had, and where an agent has ever run one."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping
from typing import Any

from flyto_memory.core.entry import revision_of
from flyto_memory.folder.paths import BINARY, flyto_home, make_home

# With one of these, two events that are equal are one event. Without, a user may have said the same thing twice.
_IDENTITIES = ("source", "reason", "prompt_id", "turn_id", "timestamp")


def _digest(*values: object) -> str:
    return revision_of(json.dumps(values, sort_keys=True).encode())[:16]


def is_twin(agent: str, session: str, folder: str, event: Mapping[str, Any]) -> bool:
    """Whether another of our hooks has taken this event: a plugin's beside an install's, or the user's and a project's.

    The agent starts them together. Each appends a line to the session's log, and the first of equal neighbours answers.
    """
    if not (session and event.get("transcript_path") and any(map(event.get, _IDENTITIES))):
        return False
    line = f"{_digest(folder, event)}\n".encode()
    with contextlib.suppress(OSError):
        descriptor = _open("sessions", f"{_digest(agent, session)}.events")
        try:
            os.write(descriptor, line)
            end = os.lseek(descriptor, 0, os.SEEK_CUR)
            os.lseek(descriptor, max(end - 2 * len(line), 0), os.SEEK_SET)
            return end > len(line) and os.read(descriptor, len(line)) == line
        finally:
            os.close(descriptor)
    return False


def note_fired(agent: str, root: str, *, again: bool) -> None:
    """Records, for `doctor`, that the agent runs our hooks in the checkout `root`: once, unless `again`."""
    if again or not last_fired(agent, root):
        with contextlib.suppress(OSError):
            os.close(_open("fired", agent, _digest(root)))
            for name in (_digest(root), ""):
                os.utime(flyto_home("fired", agent, name))


def last_fired(agent: str, root: str | None) -> float:
    """When the agent's last session with our hooks began in the checkout `root`, or anywhere for None. 0 for never."""
    with contextlib.suppress(OSError):
        return os.path.getmtime(flyto_home("fired", agent, _digest(root) if root else ""))
    return 0


def _open(*names: str) -> int:
    path = flyto_home(*names)
    if not os.path.isdir(os.path.dirname(path)):
        make_home()
        os.makedirs(os.path.dirname(path), exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | BINARY, 0o600)
