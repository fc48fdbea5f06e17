"""The stores that touch no disk: `InMemoryStore` and `NullStore`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from flyto_memory.core.changes import Receipt
from flyto_memory.core.entry import Entry, File
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.events import Reporter
from flyto_memory.folder.receipts import KEPT_KEYS, without
from flyto_memory.recall import indexer
from flyto_memory.recall.search_index import SearchIndex
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.gate import PlannedBatch
from flyto_memory.stores.inner import OwnInner
from flyto_memory.stores.options import Option, Settings, build_settings

T = TypeVar("T")


class MemoryBackend:
    def __init__(self, settings: Settings) -> None:
        if settings.sync or settings.backuppers:
            raise ConfigError("this store has no folder to sync or back up; use a FileStore")
        self.settings = settings
        self.inherited_types = settings.types
        self.report = Reporter(settings.observers)
        self._mutex = threading.RLock()
        self._files: dict[str, File] = {}
        self._entries: dict[str, tuple[Entry, int]] = {}
        self._receipts: dict[str, tuple[str, Receipt]] = {}
        self._index: SearchIndex | None = None

    def read(self, path: str) -> File | None:
        return self._files.get(path)

    def exists(self, path: str) -> bool:
        return path in self._files

    def paths_under(self, dot_folder: str) -> Sequence[str]:
        with self._mutex:
            return sorted(path for path in self._files if path.startswith(dot_folder))

    def refresh(self) -> None:
        """Nothing changes behind this store's back."""

    def query(self, action: Callable[[SearchIndex], T]) -> T:
        with self._mutex:
            if self._index is None:
                self._index = SearchIndex()
                with self._index.transaction():
                    indexer.write(self._index, self._entries)
            return action(self._index)

    def load(self, paths: Iterable[str]) -> dict[str, Entry]:
        with self._mutex:
            return {path: self._entries[path][0] for path in paths if path in self._entries}

    def consistently(self, action: Callable[[], T]) -> T:
        with self._mutex:
            return action()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._mutex:
            yield

    def replay(self, key: str) -> tuple[str, Receipt] | None:
        return self._receipts.get(key)

    def commit(self, batch: PlannedBatch) -> Receipt:
        index = self.query(lambda index: index)
        with index.transaction():
            indexer.write(index, batch.memories)
        for path, file in batch.writes.items():
            self._files.pop(path, None)
            self._entries.pop(path, None)
            if file is not None:
                self._files[path] = file
            if item := batch.memories.get(path):
                self._entries[path] = item
        if batch.request.key:
            self._receipts[batch.request.key] = (batch.request.digest, batch.receipt)
            if len(self._receipts) > KEPT_KEYS:
                del self._receipts[next(iter(self._receipts))]
        if erased := set(batch.plan.erased):
            for key, (digest, first) in self._receipts.items():
                self._receipts[key] = (digest, without(first, lambda path, _: path in erased))
        return batch.receipt

    def used(self, paths: Iterable[str]) -> None:
        """Nothing here lives long enough to go stale."""

    def close(self) -> None:
        with self._mutex:
            if self._index is not None:
                self._index.close()
                self._index = None


class InMemoryStore(BaseStore[OwnInner]):
    """Plans, guards and ranks as a `FileStore` does, and forgets everything with the process. It has no history."""

    def __init__(self, *options: Option) -> None:
        super().__init__(OwnInner(MemoryBackend(build_settings(options))))


class _Nowhere(MemoryBackend):
    def commit(self, batch: PlannedBatch) -> Receipt:
        return replace(batch.receipt, paths=())


class NullStore(BaseStore[OwnInner]):
    """Always empty. A batch is planned and guarded as in any empty store, and then dropped."""

    def __init__(self, *options: Option) -> None:
        super().__init__(OwnInner(_Nowhere(build_settings(options))))
