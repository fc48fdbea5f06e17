"""Looks in an agent's transcript for what its events do not say about the conversation's history."""

from __future__ import annotations

import contextlib
import json
import os

_CHUNK = 1 << 20
_BLOCK_MARK = b"# Long-term memory"


def has_block(transcript: str, start: int = 0) -> bool:
    """Whether the transcript holds a start block, from the offset `start` on."""
    return find_last(transcript, _BLOCK_MARK, start)[0] is not None


def find_last(transcript: str, mark: bytes, start: int) -> tuple[int | None, int]:
    """The offset of the last `mark` from `start` on, if there is one, and where to look from next time."""
    found = None
    if os.path.isfile(transcript):
        with contextlib.suppress(OSError), open(transcript, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            start = file.seek(start if start <= size else 0)
            while start < size and (lines := file.read(_CHUNK) + file.readline()):
                if (at := lines.rfind(mark)) >= 0:
                    found = start + at
                start += len(lines)
    return found, start


def calls_beside(transcript: object, call: str) -> set[str]:
    """The ids of the other tool calls in the model's message that holds `call`, if the transcript is Claude Code's.

    It runs such calls one after another, and its events do not tell them from calls of a later message.
    """
    messages: dict[str, set[str]] = {}
    if call and isinstance(transcript, str) and os.path.isfile(transcript):
        with contextlib.suppress(OSError), open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _CHUNK, 0))
            for line in (line for line in file if b'"tool_use"' in line):
                with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                    message = json.loads(line)["message"]
                    calls = (block["id"] for block in message["content"] if block["type"] == "tool_use")
                    messages.setdefault(message["id"], set()).update(calls)
    return next((calls - {call} for calls in messages.values() if call in calls), set())
