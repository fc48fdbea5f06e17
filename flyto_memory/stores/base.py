"""Reading and writing as every store with a back end does them."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from flyto_memory.core.entry import Entry, Match, is_expired
from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, ReadOnly
from flyto_memory.core.events import Observer, Reporter
from flyto_memory.core.names import ARCHIVE, choose, fold, is_memory
from flyto_memory.core.store import Store
from flyto_memory.recall.engine import Layer, Recall, Recollection
from flyto_memory.recall.source import header_filter

if TYPE_CHECKING:
    from flyto_memory.core.changes import Change, Put, Receipt
    from flyto_memory.core.types.registry import TypeRegistry
    from flyto_memory.stores.backend import Backend

Mask = Callable[[str], str]


class BaseStore(Store):
    """Names with an underscore are shared inside this library, and are not public."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._settings = settings = backend.settings
        layers = [Layer(backend, None, settings.project)]
        self._recall = Recall(layers, settings.recall, settings.now, settings.mask, backend.report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def types(self) -> TypeRegistry:
        """The types that a new memory may have."""
        from flyto_memory.stores.types import registry_of

        return registry_of(self._backend)

    def apply(self, changes: Iterable[Change], *, key: str | None = None) -> Receipt:
        """Makes all the changes or none. A second call with the same `key` returns the first receipt."""
        if not isinstance(changes, Iterable):
            raise InvalidEntry("apply takes a list of changes, such as [Add(entry)]")
        return self._write([*changes], key=key)

    def _write(
        self,
        changes: Iterable[Change | Put],
        *,
        key: str | None = None,
        action: str | None = None,
        moves: Iterable[tuple[str, str]] = (),
    ) -> Receipt:
        from flyto_memory.stores.gate import apply_batch

        if self._settings.read_only:
            raise ReadOnly("this store is read-only; nothing was changed")
        self._before_use()
        return self._after_write(apply_batch(self._backend, [*changes], key=key, action=action, moves=moves))

    def _before_use(self) -> None:
        """Runs before each read and write, with no lock held."""

    def _after_write(self, receipt: Receipt) -> Receipt:
        """Runs after each write, with no lock held."""
        return receipt

    def get(self, name: str, *, include_expired: bool = False) -> Entry | None:
        """The memory with this path, name or file stem. Raises `AmbiguousName` when several fit equally."""
        if not isinstance(name, str):
            raise InvalidEntry(f"a memory is named by text, not {type(name).__name__}")
        backend = self._backend

        def find() -> Entry | None:
            backend.refresh()
            path = choose(name, backend.query(lambda index: index.named(fold(name))))
            if path is not None:
                return backend.load([path]).get(path)
            # A link to another memory is not indexed, but its path still leads there.
            return self._parse(name) if is_memory(name) else None

        self._before_use()
        entry = backend.consistently(find)
        return None if entry and not include_expired and is_expired(entry, self._settings.now()) else entry

    def list(
        self,
        *,
        type: str | None = None,
        tag: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_expired: bool = False,
        archived: bool = False,
    ) -> builtins.list[Entry]:
        """The live memories, or with `archived` those in the archive, newest first."""
        backend, accept = self._backend, header_filter(type, tag, metadata)
        now = float("-inf") if include_expired else self._settings.now().timestamp()

        def live() -> builtins.list[Entry]:
            backend.refresh()
            paths = [path for (path,) in backend.query(lambda index: index.newest("path", now))]
            entries = backend.load(paths)
            return [entries[path] for path in paths if path in entries]

        def shelved() -> builtins.list[Entry]:
            entries = filter(None, map(self._parse, backend.paths_under(ARCHIVE)))
            return sorted(entries, key=lambda entry: entry.updated or datetime.now(UTC), reverse=True)

        self._before_use()
        entries = backend.consistently(shelved if archived else live)
        return [entry for entry in entries if accept(vars(entry))] if accept else entries

    def _parse(self, path: str) -> Entry | None:
        from flyto_memory.core.markdown.header_reader import read_entry

        try:
            file = self._backend.read(path)
            return file and read_entry(path, file.data, file.mtime_ns or 0)
        except (FlytoMemoryError, UnicodeError):
            return None

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        type: str | None = None,
        tag: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        min_score: float = 0.0,
        trace: Observer | None = None,
    ) -> builtins.list[Match]:
        """The best matches for any text, however weak. `trace` gets an event for each candidate, with its fate."""
        self._before_use()
        accept = header_filter(type, tag, metadata)
        return self._recall.search(query, limit=limit, accept=accept, min_score=min_score, trace=trace)

    def find_relevant(
        self,
        prompt: str,
        *,
        limit: int = 5,
        exclude: Collection[str] = (),
        recent_tools: Sequence[str] = (),
        trace: Observer | None = None,
    ) -> builtins.list[Match]:
        """The memories worth showing a model; often none.

        `exclude` has the paths or revisions already shown. `recent_tools` names the agent's tools, for a selector.
        """
        return self._recollect(prompt, limit=limit, exclude=exclude, recent_tools=recent_tools, trace=trace).matches

    def _recollect(self, prompt: str, **arguments: Any) -> Recollection:
        """`find_relevant` with its near misses. It takes the arguments of `Recall.recollect`."""
        self._before_use()
        found = self._recall.recollect(prompt, **arguments)
        self._used(match.entry for match in found.matches)
        return found

    def _used(self, entries: Iterable[Entry]) -> None:
        if paths := [entry.path for entry in entries if entry.path]:
            self._backend.used(paths)

    def _mask(self, text: str) -> str:
        return self._settings.mask(text)

    def index_text(self) -> str:
        """MEMORY.md for a prompt: current, within its limits, and with secrets masked."""
        from flyto_memory.stores.memory_md import index_text

        def read() -> str:
            self._backend.refresh()
            return index_text(self._backend)

        self._before_use()
        return self._backend.consistently(read)

    def close(self) -> None:
        """Releases files, threads and processes. A closed store opens them again if it is used."""
        self._recall.close()
        self._backend.close()


def mask_of(store: Store) -> Mask:
    """Hides secrets as the store is set up to, and else by the built-in rules."""
    if isinstance(store, BaseStore):
        return store._mask
    from flyto_memory.core.secrets.scan import mask

    return mask


def is_read_only(store: Store) -> bool:
    return isinstance(store, BaseStore) and store._settings.read_only


def reporter_of(store: Store) -> Reporter:
    """Reaches the store's observers if it has any, and the log."""
    return store._backend.report if isinstance(store, BaseStore) else Reporter()


def types_of(store: Store) -> TypeRegistry:
    from flyto_memory.core.types.registry import TypeRegistry

    types = getattr(store, "types", None)
    return types if isinstance(types, TypeRegistry) else TypeRegistry()


def mark_used(store: Store, entries: Iterable[Entry]) -> None:
    if isinstance(store, BaseStore):
        store._used(entries)
