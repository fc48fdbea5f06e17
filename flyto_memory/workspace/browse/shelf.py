"""Lists, filters and searches a workspace's memories a page at a time, reading no file that the page does not show."""

from __future__ import annotations

import json
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from flyto_memory.core.entry import Entry, Match, entry_from_json, is_expired
from flyto_memory.core.names import fold
from flyto_memory.recall.source import header_filter
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.activity.reading import Use, uses
from flyto_memory.workspace.care.listing import fits, how_used
from flyto_memory.workspace.workspace import Workspace

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Row(NamedTuple):
    """A memory in a list. Its body may be missing. A search sets `match`, and a sort by use sets `use`."""

    layer: str
    entry: Entry
    match: Match | None = None
    use: Use | None = None


class Choice(NamedTuple):
    """What to list. An empty text leaves that filter out.

    `state` is "", "pinned", "expired" or "archived"; `sort` is "", "oldest", "name", "used" or "unused". A negative
    number of `days` asks for the memories that are older than that.
    """

    query: str = ""
    layer: str = ""
    type: str = ""
    tag: str = ""
    source: str = ""
    state: str = ""
    days: int = 0
    sort: str = ""


class Overview(NamedTuple):
    """Every memory outside the archives, pinned ones first and then the newest, with the counts of their values."""

    rows: list[Row]
    expiring: list[Row]
    layers: Counter[str]
    types: Counter[str]
    tags: Counter[str]
    sources: Counter[str]
    nearest: dict[str, str]  # by name, the layer whose memory an agent gets


class Shelf:
    """The headers of a workspace's memories, taken from the search indexes again only when one of those changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._mutex = threading.Lock()
        self._parsed: dict[str, Entry] = {}
        self._known: tuple[object, Overview] | None = None

    def overview(self) -> Overview:
        layers = self._workspace.layers()
        with self._mutex:
            stamp = [(name, _stamp(store)) for name, store in layers.items()]
            if self._known is None or self._known[0] != stamp:
                self._known = stamp, self._read(layers)
            return self._known[1]

    def _read(self, layers: Mapping[str, FileStore]) -> Overview:
        parsed, rows = {}, []
        for name, store in layers.items():
            for (header,) in inner(store).disk.query(lambda index: index.newest("header", float("-inf"))):
                parsed[header] = self._parsed.get(header) or entry_from_json({**json.loads(header), "content": ""})
                rows.append(Row(name, parsed[header]))
        self._parsed, now = parsed, self.now()
        nearest = {row.entry.name: row.layer for row in reversed(rows) if not is_expired(row.entry, now)}
        rows.sort(key=lambda row: (row.entry.pinned, _age(row)), reverse=True)
        return Overview(
            rows,
            [row for row in rows if row.entry.expires],
            Counter(row.layer for row in rows),
            Counter(row.entry.type for row in rows if row.entry.type),
            Counter(tag for row in rows for tag in row.entry.tags),
            Counter(row.entry.source for row in rows if row.entry.source),
            nearest,
        )

    def now(self) -> datetime:
        return inner(self._workspace.own).settings.now()

    def find(self, choice: Choice, most: int) -> list[Row]:
        """All the memories that fit, or for a search the best `most`."""
        rows = self._filtered(choice)
        if choice.query.strip():
            ranked = self._ranked(choice, rows, most) if choice.state in ("", "pinned") else []
            # The index has whole words of live memories, which leaves out the archive and half-typed names.
            rows = ranked or _holding(rows, choice.query)
        return self._sorted(rows, choice.sort)

    def _filtered(self, choice: Choice) -> list[Row]:
        overview, now = self.overview(), self.now()
        expired = [row for row in overview.expiring if is_expired(row.entry, now)]
        if choice.state == "archived":
            rows = [Row(*item) for item in inner(self._workspace.layered).listed(archived=True)]
        elif choice.state == "expired":
            rows = expired
        else:
            rows = [row for row in overview.rows if not is_expired(row.entry, now)] if expired else overview.rows
        if choice.state == "pinned":
            rows = [row for row in rows if row.entry.pinned]
        if choice.layer:
            rows = [row for row in rows if row.layer == choice.layer]
        if choice.source or choice.days:
            edge = now - timedelta(days=abs(choice.days))
            ages = (edge if choice.days > 0 else None, edge if choice.days < 0 else None)
            rows = [row for row in rows if fits(row.entry, choice.source, *ages)]
        if accept := header_filter(choice.type or None, choice.tag or None, None):
            rows = [row for row in rows if accept(vars(row.entry))]
        return rows

    def _ranked(self, choice: Choice, rows: list[Row], most: int) -> list[Row]:
        is_narrowed = choice._replace(query="", layer="", sort="") != Choice()
        # With no filter there may be matches even so, among the facts of MEMORY.md.
        if is_narrowed and not rows:
            return []
        revisions = {row.entry.revision for row in rows} if is_narrowed else None

        def accept(header: Mapping[str, Any]) -> bool:
            return header.get("revision") in (revisions or ())

        inside = inner(self._workspace.store_for(choice.layer or None))
        inside.before_use()
        matches = inside.recall.search(choice.query, limit=most, accept=accept if is_narrowed else None)
        return [Row(match.layer or choice.layer or "project", match.entry, match) for match in matches]

    def _sorted(self, rows: list[Row], order: str) -> list[Row]:
        if order in ("used", "unused"):
            used = {layer: uses(store) for layer, store in self._workspace.layers().items()}
            rows = [row._replace(use=used[row.layer].get(row.entry.path or "", Use(0, None))) for row in rows]
            return sorted(rows, key=lambda row: how_used(row.use), reverse=order == "used")
        if order == "name":
            return sorted(rows, key=lambda row: fold(row.entry.name))
        return sorted(rows, key=_age) if order == "oldest" else rows


def _stamp(store: FileStore) -> tuple[object, ...]:
    disk = inner(store).disk
    disk.refresh()
    state = disk.query(lambda index: index.state())
    # A rebuilt index counts its epochs from the start again.
    return state["epoch"], state.get("signature")


def _age(row: Row) -> datetime:
    return row.entry.updated or _LONG_AGO


def _holding(rows: Iterable[Row], query: str) -> list[Row]:
    words = fold(query).split()
    texts = ((row, fold(f"{row.entry.name} {row.entry.description} {row.entry.content}")) for row in rows)
    return [row for row, text in texts if all(word in text for word in words)]
