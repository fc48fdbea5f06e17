"""`File`, the bytes at one path."""

from __future__ import annotations

from typing import NamedTuple


class File(NamedTuple):
    """When a file is written, a `mtime_ns` of None means now, and a `mode` of None the usual one."""

    data: bytes
    mtime_ns: int | None = None
    mode: int | None = None
