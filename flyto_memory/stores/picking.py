"""A few of a store's memories, picked in the index: `list` would read every file to find them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from flyto_memory.core.entry import Entry, entry_from_json
from flyto_memory.core.store import Store
from flyto_memory.recall.index import LIVE, SearchIndex
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.layered import LayeredStore
from flyto_memory.stores.layered_page import _hidden


class _Row(NamedTuple):
    layer: BaseStore
    path: str
    updated: float
    header: str


def picked(store: Store, *, pinned: bool = False, under: str = "", limit: int | None = None) -> list[Entry]:
    """What `list` gives, less those not `pinned`, not `under` this start of a path, or past the `limit`."""
    if not isinstance(store, BaseStore):
        entries = (entry for entry in store.list() if (entry.path or entry.name).startswith(under))
        return [entry for entry in entries if entry.pinned or not pinned][:limit]
    rows = _rows(store, pinned, under, limit)
    layers = {row.layer for row in rows}
    loaded = {layer: layer._backend.load(row.path for row in rows if row.layer is layer) for layer in layers}
    return [entry for row in rows if (entry := loaded[row.layer].get(row.path))]


def outlines(store: Store, *, under: str = "") -> list[tuple[Entry, int]]:
    """Each memory with the length of its body in characters. The body itself may be missing."""
    if not isinstance(store, BaseStore):
        return [(entry, len(entry.content)) for entry in picked(store, under=under)]
    headers = (json.loads(row.header) for row in _rows(store, False, under, None))
    return [(entry_from_json({**header, "content": ""}), header["content"]) for header in headers]


def _rows(store: BaseStore, pinned: bool, under: str, limit: int | None) -> list[_Row]:
    store._before_use()
    layers: Mapping[str, BaseStore] = store.layers if isinstance(store, LayeredStore) else {"project": store}
    hidden = _hidden(layers)
    query = (
        f"SELECT path, updated, header FROM docs WHERE {'pinned = 1 AND' * pinned} {LIVE} AND instr(path, ?) = 1 "
        "ORDER BY updated DESC, mtime DESC, path DESC LIMIT ?"
    )

    # SQLite refuses a lone surrogate, which no path holds.
    under = under.encode(errors="backslashreplace").decode()

    def select(values: tuple[object, ...], index: SearchIndex) -> list[tuple[str, float, str]]:
        return index.db.execute(query, values).fetchall()

    rows = []
    for name, layer in layers.items():
        layer._backend.refresh()
        most = -1 if limit is None else limit + len(hidden[name])
        found = layer._backend.query(partial(select, (layer._settings.now().timestamp(), under, most)))
        rows += [_Row(layer, *row) for row in found if row[0] not in hidden[name]]
    return sorted(rows, key=lambda row: row.updated or 0, reverse=True)[:limit]
