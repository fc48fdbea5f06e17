"""The [context] table: how much a hook shows, and how long it may take."""

from __future__ import annotations

from flyto_memory.config.schema import COUNT, Kind

# The agents are told to wait 30 s for a hook, and it must have left by then.
_SECONDS = Kind("a number of seconds from 0 to 25", lambda value: type(value) in (int, float) and 0 <= value <= 25)

KEYS = {"budget": COUNT, "limit": COUNT, "seconds": _SECONDS, "pull_seconds": _SECONDS}
