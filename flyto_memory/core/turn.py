"""`Turn`, one exchange of a conversation."""

from __future__ import annotations

from typing import NamedTuple


class Turn(NamedTuple):
    """What the user said, and what the assistant answered."""

    user: str
    assistant: str
