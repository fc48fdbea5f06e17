"""An index over entries that came from no store, for a scorer or selector that is called directly."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from flyto_memory.core.entry import Entry, revision_of
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.recall import indexer
from flyto_memory.recall.candidates import Inquiry
from flyto_memory.recall.plugins.call_context import surroundings
from flyto_memory.recall.query import Query
from flyto_memory.recall.ranking import Key
from flyto_memory.recall.search_index import SearchIndex

T = TypeVar("T")


_indexed = attrgetter("name", "aliases", "description", "tags", "content", "updated", *TRIGGERS)


class LooseEntries:
    """Keeps the entries of the last call indexed, with their vectors, since the next call mostly has the same."""

    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._entries: dict[str, Entry] = {}
        self._index: SearchIndex | None = None

    @contextmanager
    def asking(self, text: str, entries: Sequence[Entry], *, prompt: bool) -> Iterator[tuple[Inquiry, list[Key]]]:
        """The inquiry, and the key of each entry in it."""
        paths = [revision_of(ascii(_indexed(e)).encode()) for e in entries]
        with self._mutex:
            held = self._entries
            wanted = {
                path: held.get(path) or replace(entry, path=path, revision=path, metadata={})
                for path, entry in zip(paths, entries, strict=True)
            }
            changes = {path: (wanted[path], 0) if path in wanted else None for path in wanted.keys() ^ held.keys()}
            self._index = self._index or SearchIndex()
            with self._index.transaction():
                indexer.write(self._index, changes)
            self._entries = wanted
            mask, report, _ = surroundings()
            query = Query(text, [self], prompt=prompt)
            inquiry = Inquiry(query, [self], depth=len(wanted), now=float("-inf"), mask=mask, report=report)
            yield inquiry, [(0, path) for path in paths]

    def refresh(self) -> None:
        """Does nothing: `asking` has already brought the index up to date."""

    def query(self, action: Callable[[SearchIndex], T]) -> T:
        assert self._index is not None
        return action(self._index)

    def read(self, path: str) -> None:
        """Loose entries have no files."""

    def load(self, paths: Iterable[str]) -> dict[str, Entry]:
        return {path: self._entries[path] for path in paths}

    def close(self) -> None:
        with self._mutex:
            if self._index is not None:
                self._index.close()
            self._index, self._entries = None, {}
