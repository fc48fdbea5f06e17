"""Keeps an entry in the user's settings from acting outside the projects that it was installed for.

Gemini CLI reads a project's settings only when it starts in the top folder, and Codex takes an approval only beside a
server's own entry. So a project's install also writes to the user's settings, and marks those entries with SCOPE.
"""

from __future__ import annotations

import os

SCOPE = "FLYTO_MEMORY_IF_FILE"


def is_out_of_scope(cwd: str) -> bool:
    """Whether SCOPE names a settings file, and no folder from `cwd` up to its checkout's top has one that names us."""
    if not (name := os.environ.get(SCOPE)):
        return False
    here, home = os.path.realpath(cwd), os.path.realpath(os.path.expanduser("~"))
    while here not in (home, os.path.dirname(here)):
        if _names_us(os.path.join(here, name)):
            return False
        if os.path.lexists(os.path.join(here, ".git")):
            break
        here = os.path.dirname(here)
    return True


def _names_us(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return b"flyto-memory" in file.read(1 << 20).replace(b"\0", b"")
    except OSError:
        return False
