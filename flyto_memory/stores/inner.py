"""The inner interface: what the rest of this library needs of a store beyond the public `Store` protocol."""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar, overload

from flyto_memory.core.entry import Entry, Match, entry_from_json
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.events import Reporter
from flyto_memory.core.names import ARCHIVE, MEMORY_MD
from flyto_memory.core.store import Store
from flyto_memory.recall.engine import Layer, Recall, Recollection
from flyto_memory.recall.search_index import Where
from flyto_memory.recall.source import hidden_names

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt
    from flyto_memory.core.types.registry import TypeRegistry
    from flyto_memory.recall.actions.action import Action
    from flyto_memory.stores.backend import Backend, WriteRequest

Mask = Callable[[str], str]


class Inner(Protocol):
    """Get one with `inner(store)`."""

    read_only: bool
    report: Reporter  # reaches the store's observers, and the log
    project: str | None  # the folder that a file's path is taken to be in
    is_ours: bool  # whether the store guards against secrets, and its `get` can find an expired memory

    @property
    def types(self) -> TypeRegistry: ...

    def mask(self, text: str) -> str:
        """`text` with its secrets hidden."""

    def write(self, request: WriteRequest) -> Receipt:
        """Checks, commits and pushes one batch."""

    def was_applied(self, key: str) -> bool:
        """Whether a batch is known to have used this idempotency key."""

    def recollect(self, prompt: str, *, limit: int, **arguments: Any) -> Recollection:
        """`find_relevant` with its near misses. It takes the arguments of `Recall.recollect`."""

    def for_action(self, action: Action, *, limit: int, exclude: Collection[str] = ()) -> list[Match]:
        """`find_for_action`, for an action that may have several files. It marks nothing as used."""

    def newest(
        self, *, pinned: bool = False, under: str = "", limit: int | None = None, refresh: bool = True
    ) -> list[Entry]:
        """Up to `limit` live memories, newest first: only the `pinned`, or those whose path starts with `under`.

        A caller that has just read the store can do without the `refresh`, which looks at every file.
        """

    def outlines(self, *, under: str = "") -> list[tuple[Entry, int]]:
        """Each memory with the length of its body in characters. The body itself may be missing."""

    def mark_used(self, entries: Iterable[Entry]) -> None:
        """Notes that these memories were shown to a model."""

    def section(self, name: str) -> Entry | None:
        """The text in MEMORY.md itself that a search gives under this name, which `get` does not find."""


class Counts(NamedTuple):
    """How many memories one folder holds. `types` counts the live ones, with None for those that have no type."""

    types: Counter[str | None]
    expired: int
    archived: int


class OwnInner(Inner):
    """The inside of one of our stores, over one back end."""

    is_ours = True

    def __init__(self, backend: Backend) -> None:
        self.backend, self.report = backend, backend.report
        self.settings = backend.settings
        self.read_only, self.project = self.settings.read_only, self.settings.project
        self.rank([Layer(backend, None, self.settings.project)])

    def rank(self, layers: Sequence[Layer]) -> None:
        """Makes these the layers that searches and listings cover, nearest first."""
        self.sources = [layer.source for layer in layers]
        self.recall = Recall(layers, self.settings.recall, self.settings.now, self.settings.mask, self.report)

    @property
    def types(self) -> TypeRegistry:
        from flyto_memory.stores.types import registry_of

        return registry_of(self.backend)

    def mask(self, text: str) -> str:
        return self.settings.mask(text)

    def before_use(self) -> None:
        """Runs before each read and write, with no lock held."""

    def after_write(self, receipt: Receipt) -> Receipt:
        """Runs after each write, with no lock held."""
        return receipt

    def write(self, request: WriteRequest) -> Receipt:
        from flyto_memory.stores.gate import apply_batch

        self.before_use()
        return self.after_write(apply_batch(self.backend, request))

    def was_applied(self, key: str) -> bool:
        return self.backend.replay(key) is not None

    def recollect(self, prompt: str, *, limit: int, **arguments: Any) -> Recollection:
        self.before_use()
        found = self.recall.recollect(prompt, limit=limit, **arguments)
        self.mark_used(match.entry for match in found.matches)
        return found

    def for_action(self, action: Action, *, limit: int, exclude: Collection[str] = ()) -> list[Match]:
        self.before_use()
        return self.recall.for_action(action, limit=limit, exclude=exclude)

    def newest(
        self, *, pinned: bool = False, under: str = "", limit: int | None = None, refresh: bool = True
    ) -> list[Entry]:
        rows = self._headers(Where(pinned, under), limit, refresh)
        loaded = [source.load(row[1] for row in rows if row[0] == at) for at, source in enumerate(self.sources)]
        return [entry for at, path, *_ in rows if (entry := loaded[at].get(path))]

    def outlines(self, *, under: str = "") -> list[tuple[Entry, int]]:
        headers = (json.loads(row[3]) for row in self._headers(Where(under=under), None, True))
        return [(entry_from_json({**header, "content": ""}), header["content"]) for header in headers]

    def _headers(self, where: Where, limit: int | None, refresh: bool) -> list[tuple[int, str, float, str]]:
        """The (position of its layer, path, time of update, header) of each memory, with no file read."""
        self.before_use()
        now, spare = self.settings.now().timestamp(), 0
        rows: list[tuple[int, str, float, str]] = []
        for at, source in enumerate(self.sources):
            if refresh:
                source.refresh()
            most = -1 if limit is None else limit + spare
            found = source.query(lambda i: i.newest("path, name, updated, header", now, most, where=where))  # noqa: B023
            hidden = hidden_names(self.sources[:at], [row[1] for row in found], now)
            rows += [(at, path, updated, header) for path, name, updated, header in found if name not in hidden]
            # Each memory of this layer may hide one of the next.
            spare += source.query(lambda index: index.count_live(now))
        return sorted(rows, key=lambda row: row[2] or 0, reverse=True)[:limit]

    def counts(self) -> Counts:
        backend, now = self.backend, self.settings.now().timestamp()
        backend.refresh()
        types = Counter(kind for (kind,) in backend.query(lambda index: index.newest("type", now)))
        indexed = backend.query(lambda index: index.state()["docs"])
        return Counts(types, indexed - types.total(), len(backend.paths_under(ARCHIVE)))

    def mark_used(self, entries: Iterable[Entry]) -> None:
        if paths := [entry.path for entry in entries if entry.path]:
            self.backend.used(paths)

    def section(self, name: str) -> Entry | None:
        from flyto_memory.core.memory_md.facts import section_of

        files = []
        for source in self.sources:
            with contextlib.suppress(FlytoMemoryError, OSError):
                files.append(source.read(MEMORY_MD))
        return section_of([file.data for file in files if file], name)


class _Adapted(Inner):
    """Somebody else's store, which has only the `Store` protocol."""

    is_ours = False
    project = None

    def __init__(self, store: Store) -> None:
        self._store, self.report = store, Reporter()
        self.read_only = getattr(store, "read_only", False) is True

    @property
    def types(self) -> TypeRegistry:
        from flyto_memory.core.types.registry import TypeRegistry

        types = getattr(self._store, "types", None)
        return types if isinstance(types, TypeRegistry) else TypeRegistry()

    def mask(self, text: str) -> str:
        from flyto_memory.core.secrets.scan import mask

        return mask(text)

    def write(self, request: WriteRequest) -> Receipt:
        return self._store.apply(request.changes, key=request.key)  # type: ignore[arg-type]

    def was_applied(self, key: str) -> bool:
        return False

    def recollect(self, prompt: str, *, limit: int, **arguments: Any) -> Recollection:
        return Recollection(self._store.find_relevant(prompt, limit=limit), [])

    def for_action(self, action: Action, *, limit: int, exclude: Collection[str] = ()) -> list[Match]:
        """The protocol does not ask for `find_for_action`, so a store that lacks it has no memories for an action."""
        if (find := getattr(self._store, "find_for_action", None)) is None:
            return []
        path = action.paths[0] if action.paths else None
        return list(find(command=action.line or None, path=path, output=action.output or None, limit=limit))

    def newest(
        self, *, pinned: bool = False, under: str = "", limit: int | None = None, refresh: bool = True
    ) -> list[Entry]:
        entries = (entry for entry in self._store.list() if (entry.path or entry.name).startswith(under))
        return [entry for entry in entries if entry.pinned or not pinned][:limit]

    def outlines(self, *, under: str = "") -> list[tuple[Entry, int]]:
        return [(entry, len(entry.content)) for entry in self.newest(under=under)]

    def mark_used(self, entries: Iterable[Entry]) -> None:
        """Such a store keeps no record of use."""

    def section(self, name: str) -> Entry | None:
        return None


Inner_co = TypeVar("Inner_co", bound=OwnInner, covariant=True)


class HasInner(Generic[Inner_co]):
    """The base of our stores. The inside is an object of its own, since any plain attribute would be public."""

    def __init__(self, inside: Inner_co) -> None:
        self._inner = inside


@overload
def inner(store: HasInner[Inner_co]) -> Inner_co: ...
@overload
def inner(store: Store) -> Inner: ...
def inner(store: HasInner[OwnInner] | Store) -> Inner:
    """The inside of any store."""
    return store._inner if isinstance(store, HasInner) else _Adapted(store)  # noqa: SLF001 - the one way in


def get_even_expired(store: Store, name: str) -> Entry | None:
    """`get`, which also finds an expired memory where the store can."""
    return store.get(name, include_expired=True) if inner(store).is_ours else store.get(name)  # type: ignore[call-arg]
