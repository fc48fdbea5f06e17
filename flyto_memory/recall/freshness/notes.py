"""Says how far a recalled memory can be trusted: its age, and what became of the code that it cites."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from flyto_memory.core.entry import Entry

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


def age_text(seconds: float) -> str:
    """Minutes under 2 hours, hours under 48, then days."""
    if seconds < 2 * _HOUR:
        return _count(seconds / _MINUTE, "minute")
    return _count(seconds / _HOUR, "hour") if seconds < 2 * _DAY else _count(seconds / _DAY, "day")


def _count(amount: float, unit: str) -> str:
    return f"1 {unit}" if int(amount) == 1 else f"{int(amount)} {unit}s"


class Freshness:
    """Writes the warnings about old memories. Its methods are the `notes` and `age_suffix` of `RecallSettings`."""

    def __init__(self, hours: float, hours_by_type: Mapping[str, float], reminder: bool, evidence: bool) -> None:
        self._hours = hours
        self._hours_by_type = hours_by_type
        self._reminder = reminder
        self._evidence = evidence

    def notes(self, entry: Entry, now: datetime, project: str | None) -> list[str]:
        """The warnings for one recalled memory. What they quote from it is masked and escaped, ready for a prompt."""
        notes = []
        age = self._age_if_old(entry.type, (entry.updated or now).timestamp(), now)
        if age is not None:
            notes.append(
                f"This memory is {age_text(age)} old. It is an observation from that time; "
                "check that it still holds before you rely on it."
            )
        if self._evidence and project and entry.refs:
            from flyto_memory.recall.freshness.evidence import evidence_note

            notes += filter(None, [evidence_note(entry.refs, project)])
        return [f"<system-reminder>{' '.join(notes)}</system-reminder>"] if notes and self._reminder else notes

    def age_suffix(self, type: str | None, updated: float, now: datetime) -> str:
        age = self._age_if_old(type, updated, now)
        if age is None:
            return ""
        # Whole days, so that MEMORY.md in a cached prompt does not change by the hour.
        return f" _(last updated {_count(age / _DAY, 'day') if age >= _DAY else age_text(age)} ago)_"

    def _age_if_old(self, type: str | None, updated: float, now: datetime) -> float | None:
        # Another machine's clock may be ahead of ours.
        age = max(now.timestamp() - updated, 0)
        return age if age >= self._hours_by_type.get(type or "project", self._hours) * _HOUR else None
