"""Finds a program on PATH, and never in the current directory, where a checked-out repository could supply one."""

from __future__ import annotations

import os
import sys


def find_program(name: str) -> str | None:
    """The absolute path of a program, given by name or by path. None when there is no such program.

    Windows and `shutil.which` look in the current directory first, and so does a PATH that holds "." or an empty part.
    """
    endings = [""]
    if sys.platform == "win32":
        known = (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().split(";")
        endings = endings if os.path.splitext(name)[1].lower() in filter(None, known) else list(filter(None, known))
    if os.path.dirname(name):
        paths = [os.path.abspath(name)]
    else:
        folders = (folder.strip('"') for folder in os.get_exec_path())
        paths = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]
    candidates = (path + ending for path in paths for ending in endings)
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)
