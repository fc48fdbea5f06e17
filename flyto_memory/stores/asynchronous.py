"""`AsyncStore`: any store, for code that runs in an event loop."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import Iterable
from typing import Any, Self

from flyto_memory.core.changes import Archive, Change, Receipt, Restore
from flyto_memory.core.entry import Entry, Match
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.store import Store
from flyto_memory.stores.layers.store import LayeredStore
from flyto_memory.sync.adapter import SyncResult


class AsyncStore:
    """Runs each call of `store` in a worker thread. Further keywords, such as `tag=`, go to it as they are.

    Cancelling a call does not stop its thread, so a batch still lands whole or not at all. Give it a `key` to retry it.
    """

    def __init__(self, store: Store) -> None:
        if isinstance(store, AsyncStore) or not callable(getattr(store, "apply", None)):
            raise ConfigError(f"AsyncStore wraps a store such as FileStore(folder), not {type(store).__name__}")
        self.store = store

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def apply(self, changes: Iterable[Change], *, key: str | None = None) -> Receipt:
        return await asyncio.to_thread(self.store.apply, changes, key=key)

    async def save(self, entry: Entry, *, expect: str | None = None) -> Receipt:
        return await asyncio.to_thread(self.store.save, entry, expect=expect)

    async def delete(self, name: str) -> bool:
        return await asyncio.to_thread(self.store.delete, name)

    async def archive(self, name: str, *, reason: str | None = None, expect: str | None = None) -> Receipt:
        return await self.apply([Archive(name, reason=reason, expect=expect)])

    async def restore(self, name: str) -> Receipt:
        return await self.apply([Restore(name)])

    async def get(self, name: str, **keywords: Any) -> Entry | None:
        return await asyncio.to_thread(self.store.get, name, **keywords)

    async def list(self, **keywords: Any) -> builtins.list[Entry]:
        return await asyncio.to_thread(self.store.list, **keywords)

    async def search(self, query: str, *, limit: int = 10, **keywords: Any) -> builtins.list[Match]:
        return await asyncio.to_thread(self.store.search, query, limit=limit, **keywords)

    async def find_relevant(self, prompt: str, *, limit: int = 5, **keywords: Any) -> builtins.list[Match]:
        return await asyncio.to_thread(self.store.find_relevant, prompt, limit=limit, **keywords)

    async def find_for_action(self, *, limit: int = 3, **keywords: Any) -> builtins.list[Match]:
        """Takes `command`, `path` and `output`. A store with no such method has no memories for an action."""
        find = getattr(self.store, "find_for_action", None)
        return await asyncio.to_thread(find, limit=limit, **keywords) if find else []

    async def index_text(self) -> str:
        return await asyncio.to_thread(self.store.index_text)

    async def pull(self) -> SyncResult:
        return await self._sync("pull")

    async def push(self) -> SyncResult:
        return await self._sync("push")

    async def sync(self) -> SyncResult:
        return await self._sync("sync")

    async def _sync(self, method: str) -> SyncResult:
        """A store with no such method has nothing to sync, like a `FileStore` with no remote."""
        if isinstance(self.store, LayeredStore):
            raise ConfigError(f'each layer has its own sync; use AsyncStore(store.layers["team"]).{method}()')
        return await asyncio.to_thread(getattr(self.store, method, SyncResult))

    async def close(self) -> None:
        await asyncio.to_thread(self.store.close)
