"""Works out the line that a batch leaves in the record: what it saved or archived, and what it moved."""

from __future__ import annotations

from collections.abc import Mapping

from flyto_memory.core.changes import ERASED
from flyto_memory.core.entry import Entry
from flyto_memory.core.names import ARCHIVE
from flyto_memory.folder.activity.log import ARCHIVED, SAVED, Item, Line
from flyto_memory.folder.history import Record

# Any more would push weeks of other lines out of the record.
_MOST_ITEMS = 200
# These say nothing new, or bring what was saved on another machine. The record only follows their moves.
_UNTOLD = ("sync", "migrate", "verify")


def line_of(record: Record, entries: Mapping[str, Entry], agent: str) -> Line | None:
    """`entries` has each memory that the batch wrote, live or archived, by its path."""
    erased = {source for source, target in record.moves if target == ERASED}
    moves = [move for move in record.moves if erased.isdisjoint(move)]
    told = {} if record.action in _UNTOLD else entries
    items = [Item(path, entry.name, ARCHIVED if path.startswith(ARCHIVE) else SAVED) for path, entry in told.items()]
    if not (items or moves):
        return None
    more = max(len(items) - _MOST_ITEMS, 0)
    return Line(record.time.timestamp(), SAVED, record.action, agent, items[:_MOST_ITEMS], moves=moves, more=more)
