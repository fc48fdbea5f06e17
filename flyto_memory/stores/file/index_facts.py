"""Keeps the facts that are written in MEMORY.md itself in the search index."""

from __future__ import annotations

import json
from collections.abc import Iterable

from flyto_memory.core.entry import Entry, entry_from_json, revision_of
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import FACT, MEMORY_BYTES, MEMORY_MD
from flyto_memory.folder.paths import Folder
from flyto_memory.recall.search_index import SearchIndex


def refresh_facts(folder: Folder, index: SearchIndex) -> None:
    """Indexes the facts that are new since MEMORY.md was last read, and drops those that are gone."""
    try:
        found = folder.open(MEMORY_MD, MEMORY_BYTES)
    except (FlytoMemoryError, OSError):
        found = None
    revision = revision_of(found[0]) if found else None
    if revision == index.state().get("memory_md"):
        return
    from flyto_memory.core.memory_md.facts import facts_in
    from flyto_memory.recall import indexer

    facts = facts_in(found[0]) if found else {}
    with index.transaction():
        known = set(index.fact_keys())
        if changed := sorted(known.symmetric_difference(facts)):
            indexer.write(index, {key: None if key in known else (facts[key], 0) for key in changed})
        index.set_state(memory_md=revision)


def load_facts(index: SearchIndex, keys: Iterable[str]) -> dict[str, Entry]:
    """The facts among `keys`, as the last refresh read them."""
    rows = index.rows("path, header", wanted) if (wanted := [key for key in keys if key.startswith(FACT)]) else ()
    return {key: entry_from_json(json.loads(header)) for key, header in rows}
