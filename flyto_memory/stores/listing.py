"""A few of a store's memories, picked in the index: `list` would read every file to find them."""

from __future__ import annotations

import json
from typing import Any, NamedTuple
from unicodedata import normalize

from flyto_memory.core.entry import Entry, entry_from_json
from flyto_memory.core.store import Store
from flyto_memory.recall.search_index import LIVE
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.layers.store import LayeredStore


class _Row(NamedTuple):
    layer: BaseStore
    path: str
    updated: float
    header: str


def picked(
    store: Store, *, pinned: bool = False, under: str = "", limit: int | None = None, refresh: bool = True
) -> list[Entry]:
    """What `list` gives, less those not `pinned`, not `under` this start of a path, or past the `limit`.

    A caller that has just read the store can do without the `refresh`, which looks at every file.
    """
    if not isinstance(store, BaseStore):
        entries = (entry for entry in store.list() if (entry.path or entry.name).startswith(under))
        return [entry for entry in entries if entry.pinned or not pinned][:limit]
    rows = _rows(store, pinned, under, limit, refresh)
    layers = {row.layer for row in rows}
    loaded = {layer: layer._backend.load(row.path for row in rows if row.layer is layer) for layer in layers}
    return [entry for row in rows if (entry := loaded[row.layer].get(row.path))]


def outlines(store: Store, *, under: str = "") -> list[tuple[Entry, int]]:
    """Each memory with the length of its body in characters. The body itself may be missing."""
    if not isinstance(store, BaseStore):
        return [(entry, len(entry.content)) for entry in picked(store, under=under)]
    headers = (json.loads(row.header) for row in _rows(store, False, under, None))
    return [(entry_from_json({**header, "content": ""}), header["content"]) for header in headers]


def _rows(store: BaseStore, pinned: bool, under: str, limit: int | None, refresh: bool = True) -> list[_Row]:
    store._before_use()
    layers = [*store.layers.values()] if isinstance(store, LayeredStore) else [store]
    query = (
        f"SELECT path, name, updated, header FROM docs WHERE {'pinned = 1 AND' * pinned} {LIVE} "
        "AND instr(path, ?) = 1 ORDER BY updated DESC, mtime DESC, path DESC LIMIT ?"
    )
    # SQLite refuses a lone surrogate, which no path holds.
    under = under.encode(errors="backslashreplace").decode()
    rows: list[_Row] = []
    hidden: set[str] = set()
    for layer in layers:
        if refresh:
            layer._backend.refresh()
        found = _select(layer, query, under, -1 if limit is None else limit + len(hidden))
        rows += [_Row(layer, path, *rest) for path, name, *rest in found if normalize("NFC", name) not in hidden]
        if layer is not layers[-1]:
            hidden.update(normalize("NFC", name) for (name,) in _select(layer, f"SELECT name FROM docs WHERE {LIVE}"))
    return sorted(rows, key=lambda row: row.updated or 0, reverse=True)[:limit]


def _select(layer: BaseStore, query: str, *values: object) -> list[Any]:
    now = layer._settings.now().timestamp()
    return layer._backend.query(lambda index: index.db.execute(query, (now, *values)).fetchall())
