"""Keeps a folder usable by its owner after root has written in it, as `sudo` and containers do."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterable

from flyto_memory.core.names import STATE
from flyto_memory.folder.paths import Folder


def hand_back(folder: Folder, paths: Iterable[str] = ()) -> None:
    """Gives `.flyto/`, and these paths with their folders, to the memory folder's owner. Only root has any to give."""
    if sys.platform == "win32" or os.geteuid():
        return
    with contextlib.suppress(OSError):
        owner = os.stat(folder.root)
        if not owner.st_uid:
            return
        wanted = {STATE[:-1]}
        for path in paths:
            parts = path.split("/")
            wanted.update("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        # Walked by descriptor, so that no link can lead root to give away a file outside the folder.
        for top, folders, files, descriptor in os.fwalk(folder.root):
            prefix = (top[len(folder.root) :] + "/").lstrip("/")
            for names in (folders, files):
                names[:] = [name for name in names if prefix.startswith(STATE) or prefix + name in wanted]
                for name in names:
                    with contextlib.suppress(OSError):
                        status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                        if not status.st_uid and (stat.S_ISDIR(status.st_mode) or status.st_nlink == 1):
                            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=descriptor, follow_symlinks=False)


def advice(folder: Folder) -> str:
    """What to add to a refusal to read or write, when some of `.flyto/` is another user's. Otherwise empty."""
    if sys.platform == "win32":
        return ""
    with contextlib.suppress(OSError):
        if os.stat(folder.root).st_uid == os.geteuid():
            paths = (
                os.path.join(top, name) for top, folders, files in os.walk(folder.state) for name in folders + files
            )
            if os.lstat(folder.state).st_uid != os.geteuid() or any(os.lstat(p).st_uid != os.geteuid() for p in paths):
                import shlex

                return (
                    f"; another user has written here, so run: sudo chown -R {os.geteuid()} {shlex.quote(folder.root)}"
                )
    return ""
