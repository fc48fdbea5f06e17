"""Where `$FLYTO_HOME` is. A tool hook needs to know, and has no time to load the rest of `paths`."""

import os


def flyto_home(*parts: str) -> str:
    """A path in the home, which may not exist yet."""
    return os.path.join(os.path.abspath(os.path.expanduser(os.environ.get("FLYTO_HOME") or "~/.flyto")), *parts)
