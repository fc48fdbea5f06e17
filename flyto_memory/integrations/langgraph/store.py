"""`LangGraphStore`: LangGraph's `BaseStore`, with one memory for each item."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from flyto_memory.agent.tool_actions import retrying
from flyto_memory.core.authors import acting_as
from flyto_memory.core.changes import Add, Archive, Change, Receipt
from flyto_memory.core.entry import Entry, is_expired
from flyto_memory.core.errors import AmbiguousName, ConfigError, InvalidEntry, NotFound, RevisionConflict
from flyto_memory.core.escaping import one_line
from flyto_memory.integrations.langgraph.filters import passes
from flyto_memory.integrations.langgraph.paths import Address, address_of, folders_of, is_shortened, path_of, paths_of
from flyto_memory.integrations.langgraph.values import CONTENT, body_of, checked_value, longest_text, value_of
from flyto_memory.recall.text.analyser import analyse
from flyto_memory.stores.base import BaseStore as OurStore, OwnStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.store import LayeredStore

# Keys of a memory's metadata. One with none of them is an ordinary memory, whose value is {"content": its body}.
_FIELD, _INDEX, _ADDRESS = "langgraph_field", "langgraph_index", "langgraph_address"
_SOURCE = "langgraph"
_TICK = timedelta(microseconds=1)


class LangGraphStore(BaseStore):  # type: ignore[misc, unused-ignore]
    """Keeps LangGraph's items in a `FileStore`, whose guards, history, search and sync apply. It leaves that open.

    A namespace is a subfolder. A delete archives, since a model may be behind it.
    """

    def __init__(self, store: OwnStore) -> None:
        if not isinstance(store, OurStore) or isinstance(store, LayeredStore):
            raise ConfigError(f"LangGraphStore takes a FileStore or an InMemoryStore, not {type(store).__name__}")
        self._store = store
        self._inside = inner(store)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """The reads see the store as it was before the batch. The writes then land together, or not at all."""
        results: list[Result] = []
        puts: dict[Address, PutOp] = {}
        for op in ops:
            if isinstance(op, GetOp):
                entry = self._find(op.namespace, op.key)
                live = entry and not is_expired(entry, self._inside.settings.now())
                results.append(Item(**_fields(entry)) if entry and live else None)
            elif isinstance(op, SearchOp):
                results.append(self._search(op))
            elif isinstance(op, ListNamespacesOp):
                results.append(self._namespaces(op))
            elif isinstance(op, PutOp):
                path_of(op.namespace, op.key)  # raises for what is no namespace or key
                puts[tuple(op.namespace), op.key] = op
                results.append(None)
            else:
                raise InvalidEntry(f"a batch holds LangGraph's operations, such as GetOp, not {type(op).__name__}")
        retrying(lambda: self._write(puts.values()))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _find(self, namespace: tuple[str, ...], key: str) -> Entry | None:
        for path in paths_of(namespace, key):
            # `get` also takes names and other letter cases, which are other items.
            with contextlib.suppress(AmbiguousName):
                entry = self._store.get(path, include_expired=True)
                if entry and _address(entry) == (tuple(namespace), key):
                    return entry
        return None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Matches come best first. The other items follow with no score, oldest first, as in LangGraph's own store."""
        prefix = tuple(op.namespace_prefix)
        entries = (entry for folder in folders_of(op.namespace_prefix) for entry in self._inside.newest(under=folder))
        items = {
            entry.path: (entry, SearchItem(**fields))
            for entry in sorted(entries, key=lambda entry: (entry.created or entry.updated, entry.path))
            if (fields := _fields(entry))["namespace"][: len(prefix)] == prefix
            and passes(fields["value"], op.filter or {})
        }
        ranked: list[SearchItem] = []
        if op.query and (wanted := {path for path, found in items.items() if _is_indexed(*found, op.query)}):
            limit = max(op.offset + op.limit, 0)
            for match in self._inside.recall.search(op.query, limit=limit, accept=lambda h: h.get("path") in wanted):
                ranked.append(items.pop(match.entry.path)[1])
                ranked[-1].score = match.score
        return [*ranked, *(item for _, item in items.values())][op.offset : op.offset + op.limit]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        every = {_address(entry)[0] for entry, _ in self._inside.outlines()}
        found = (labels for labels in every if all(_meets(labels, one) for one in op.match_conditions or ()))
        return sorted({labels[: op.max_depth] for labels in found})[op.offset : op.offset + op.limit]

    def _write(self, puts: Iterable[PutOp]) -> Receipt:
        changes: list[Change] = []
        now = self._inside.settings.now()
        for op in puts:
            old = self._find(op.namespace, op.key)
            if op.value is not None:
                # The ticks keep the items of one batch in their order.
                new = self._entry(op, old, now + len(changes) * _TICK)
                if old is None or replace(new, updated=old.updated) != old:
                    # The last put wins, as LangGraph expects. The version that it replaces stays in the history.
                    changes.append(Add(replace(new, revision=None), replace=True))
            elif old:
                changes.append(Archive(old.path or old.name, reason="deleted through LangGraph"))
        try:
            # A graph writes what a model decided, so a branch with review holds it as it does any agent's change.
            with acting_as(_SOURCE):
                return self._store.apply(changes) if changes else Receipt()
        except NotFound as error:
            # Somebody else deleted an item first, so the batch is planned again.
            raise RevisionConflict(str(error)) from None

    def _entry(self, op: PutOp, old: Entry | None, now: datetime) -> Entry:
        value, mask = checked_value(op.value), self._inside.mask
        body, field = body_of(value)
        path = old.path if old and old.path else path_of(op.namespace, op.key)
        metadata = {key: item for key, item in (old.metadata if old else {}).items() if key not in (_FIELD, _INDEX)}
        if field != CONTENT:
            metadata[_FIELD] = field
        if op.index is not None:
            metadata[_INDEX] = list(op.index or ())
        if is_shortened(path):
            metadata[_ADDRESS] = [*op.namespace, op.key]

        def summary(value: dict[str, Any]) -> str:
            return one_line(mask(longest_text(value)), 150)

        if old is None:
            name = one_line("/".join([*op.namespace, op.key]), 200) or "item"
            new = Entry(name, description=summary(value), source=_SOURCE, path=path)
        else:
            # A description that a person wrote stays.
            is_ours = old.description == summary(_value(old))
            expires = None if is_expired(old, now) else old.expires
            new = replace(old, description=summary(value) if is_ours else old.description, expires=expires)
        return replace(new, content=body, metadata=metadata, updated=now)


def _address(entry: Entry) -> Address:
    return address_of(entry.path or "", entry.metadata.get(_ADDRESS))


def _value(entry: Entry) -> dict[str, Any]:
    field = entry.metadata.get(_FIELD, CONTENT)
    return value_of(entry.content, None if field is None else str(field))


def _fields(entry: Entry) -> Mapping[str, Any]:
    namespace, key = _address(entry)
    times = {"created_at": entry.created or entry.updated, "updated_at": entry.updated}
    return {"namespace": namespace, "key": key, "value": _value(entry), **times}


def _is_indexed(entry: Entry, item: Item, query: str) -> bool:
    """Whether a query may rank an item. One that was put with `index=` needs a word of the query in those fields."""
    if not isinstance(fields := entry.metadata.get(_INDEX), list):
        return True
    text = "\n".join(text for field in fields for text in get_text_at_path(item.value, str(field)))
    return not set(analyse(text)).isdisjoint(analyse(query))


def _meets(labels: tuple[str, ...], condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidEntry(f"a namespace is matched by prefix or suffix, not by {condition.match_type!r}")
    count = len(condition.path)
    part = labels[:count] if condition.match_type == "prefix" else labels[len(labels) - count :]
    return len(labels) >= count and all(want in ("*", have) for want, have in zip(condition.path, part, strict=True))
