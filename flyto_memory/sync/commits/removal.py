"""Removes the files of git objects."""

from __future__ import annotations

import contextlib
import glob
import os
from collections.abc import Collection


def remove_object(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        # Git makes its objects read-only, and Windows then refuses to remove them.
        if os.name == "nt":
            os.chmod(path, 0o600)
        os.unlink(path)


def drop_loose(directory: str, keeping: Collection[str]) -> None:
    """Removes every other loose object in a folder of objects, and every draft of one."""
    for name in glob.glob("??/*", root_dir=directory):
        if name[:2] + name[3:] not in keeping:
            remove_object(os.path.join(directory, name))
