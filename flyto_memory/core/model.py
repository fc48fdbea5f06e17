"""`Model`, the one shape in which the library calls a language model, and `Turn`, one exchange with one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

Model = Callable[[str, str], str]
"""Takes the system prompt and the user message, and returns the reply."""


class Turn(NamedTuple):
    """What the user said, and what the assistant answered."""

    user: str
    assistant: str
