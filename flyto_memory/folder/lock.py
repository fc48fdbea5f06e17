"""The lock that lets one thread of one process write a folder at a time."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flyto_memory.core.errors import LockTimeout

_held = threading.local()


def is_held(path: str) -> bool:
    """Whether this thread holds the lock, through any store."""
    return (os.getpid(), path) in _held.__dict__.setdefault("locks", set())


@contextmanager
def exclusive(path: str, timeout: float) -> Iterator[None]:
    """Holds the lock file at `path`. One thread may take it again, and the system frees it when its holder dies."""
    if is_held(path):
        yield
        return
    import filelock

    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.004)
    except filelock.Timeout:
        raise LockTimeout(f"another process has held {path} for over {timeout:g} s; retry when it is done") from None
    key = (os.getpid(), path)
    _held.locks.add(key)
    try:
        yield
    finally:
        _held.locks.discard(key)
        lock.release()
