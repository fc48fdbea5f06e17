"""Looks in an agent's transcript for what its events do not say about the conversation's history."""

from __future__ import annotations

import contextlib
import os

_CHUNK = 1 << 20


def search(transcript: str, marks: tuple[bytes, ...], start: int = 0) -> tuple[bool, int]:
    """Whether the transcript holds one of `marks` from `start` on, and where to look from next time."""
    if os.path.isfile(transcript):
        with contextlib.suppress(OSError), open(transcript, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(start if start <= size else 0)
            while file.tell() < size and (lines := file.read(_CHUNK) + file.readline()):
                if any(mark in lines for mark in marks):
                    return True, size
            return False, size
    return False, start
