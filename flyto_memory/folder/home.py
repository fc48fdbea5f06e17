"""Where `$FLYTO_HOME` is, and whether the session is off. A tool hook must know, and has no time to load `paths`."""

import os

OFF = "FLYTO_MEMORY_OFF"


def flyto_home(*parts: str) -> str:
    """A path in the home, which may not exist yet."""
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("FLYTO_HOME") or "~/.flyto")), *parts)


def is_session_off() -> bool:
    return os.environ.get(OFF, "").strip().lower() not in ("", "0", "false", "no")
