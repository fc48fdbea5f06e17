"""Lets a reader that takes no lock know whether a batch was written while it read."""

from __future__ import annotations

import os

from flyto_memory.folder.paths import BINARY, Folder

JOURNAL = ".flyto/journal"
_GENERATION = ".flyto/generation"


def current(folder: Folder) -> bytes | None:
    """A token that every batch changes; None while one is being written, or was left unfinished."""
    if os.access(folder.join(JOURNAL), os.F_OK):
        return None
    try:
        descriptor = os.open(folder.join(_GENERATION), os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0))
    except OSError:
        return b""
    try:
        return os.read(descriptor, 16)
    finally:
        os.close(descriptor)


def advance(folder: Folder) -> None:
    """Overwrites in place, which needs no free space once the file exists."""
    descriptor = os.open(folder.join(folder.resolve(_GENERATION)), os.O_WRONLY | os.O_CREAT | BINARY, 0o600)
    try:
        os.write(descriptor, os.urandom(16))
    finally:
        os.close(descriptor)
