"""Decides, with no model and no disk, which memories have expired, gone stale or come back into use."""

from __future__ import annotations

from datetime import datetime

from flyto_memory.core.entry import Entry, is_expired
from flyto_memory.editor.models.shown import MODEL_SOURCES

STALE_DAYS = 30
ARCHIVE_DAYS = 90
STALE_KEY = "stale"
AGELESS_TYPES = ("user", "feedback")


def fate(entry: Entry, now: datetime, last_use: float | None) -> tuple[str, str] | None:
    """What to do (archive, stale or revive) and why, or None. `last_use` is None in a folder where nothing ages."""
    if entry.expires and is_expired(entry, now):
        return "archive", f"expired on {entry.expires.date()}"
    if last_use is None or entry.source not in MODEL_SOURCES:
        return None
    written = entry.updated.timestamp() if entry.updated else now.timestamp()
    days = int((now.timestamp() - max(last_use, written)) // 86_400)
    marked = STALE_KEY in entry.metadata
    if entry.pinned or entry.type in AGELESS_TYPES:
        return ("revive", "it no longer ages") if marked else None
    if days >= ARCHIVE_DAYS:
        return "archive", f"unused for {days} days"
    if days >= STALE_DAYS:
        return None if marked else ("stale", f"unused for {days} days")
    return ("revive", "in use again") if marked else None
