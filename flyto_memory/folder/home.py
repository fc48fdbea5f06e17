"""`$FLYTO_HOME`, where the user's settings and default folders are."""

from __future__ import annotations

import os

from flyto_memory.folder.paths import make_folders


def flyto_home(*parts: str) -> str:
    """A path in the home, which may not exist yet."""
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("FLYTO_HOME") or "~/.flyto")), *parts)


def make_home() -> None:
    """Call before the first write below the home, so that only this user can read it."""
    make_folders(flyto_home(), 0o700)
