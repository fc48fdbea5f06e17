"""Looks in an agent's transcript for what its events do not say about the conversation's history."""

from __future__ import annotations

import contextlib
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
