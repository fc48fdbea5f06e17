"""`with_freshness`: notes on the age of recalled memories, and on the code that they cite."""

from __future__ import annotations

from collections.abc import Mapping

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.recall.freshness import Freshness
from flyto_memory.stores.options import Option


def with_freshness(
    *,
    hours: float = 24,
    hours_by_type: Mapping[str, float] | None = None,
    reminder: bool = False,
    evidence: bool = True,
) -> Option:
    """Notes the age of each memory that is `hours` old or more: with 0 always, and with `math.inf` never.

    `reminder` puts the notes inside `<system-reminder>`. With `evidence`, a store that knows its project records the
    files and symbols that a memory cites, and notes what became of them.
    """
    by_type = {name.strip().lower(): value for name, value in (hours_by_type or {}).items()}
    if not all(isinstance(value, int | float) and value >= 0 for value in (hours, *by_type.values())):
        raise ConfigError("a freshness threshold is a number of hours from 0 up")
    freshness = Freshness(hours, by_type, reminder, evidence)
    return lambda settings: settings._replace(
        recall=settings.recall._replace(
            notes=freshness.notes, age_suffix=freshness.age_suffix, cite=_cite if evidence else None
        )
    )


def _cite(entry: Entry, old: Entry | None, root: str) -> Entry:
    # Imported by the first save, so that a recall never loads it.
    from flyto_memory.recall.citing import cite

    return cite(entry, old, root)
