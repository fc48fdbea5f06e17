"""`LayeredStore`: a project's, a user's, a team's and an organisation's memories as one store."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self
from unicodedata import normalize

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.recall.engine import Layer, Recall
from flyto_memory.recall.source import header_filter
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.layers.stack import LAYERS, Stack, find, origin

if TYPE_CHECKING:
    from flyto_memory.core.changes import Change, Put, Receipt
    from flyto_memory.core.types.registry import TypeRegistry

SPANNING = ".flyto/spanning"  # in the project's folder, while a batch is half in the user's


class LayeredStore(BaseStore):
    """Reads every layer, and the nearest wins a name. Writes go to the project, or to `user` for a private type.

    Each store inherits the types of the next. Only `promote`, or a layer's own store, changes `team` and `org`.
    Ranking and masking follow the project's options. Closing this store closes its layers.
    """

    def __init__(
        self,
        project: BaseStore,
        *,
        user: BaseStore | None = None,
        team: BaseStore | None = None,
        org: BaseStore | None = None,
    ) -> None:
        given = zip(LAYERS, (project, user, team, org), strict=True)
        stores = {name: store for name, store in given if store is not None or name == "project"}
        for name, store in stores.items():
            if not isinstance(store, BaseStore) or isinstance(store, LayeredStore):
                raise ConfigError(f"the {name} layer must be a FileStore or an InMemoryStore, not {store!r}")
        layers = {name: store for name, store in stores.items() if store is not None}
        if len({getattr(store, "dir", store) for store in layers.values()}) < len(layers):
            raise ConfigError("two layers are the same store; give each its own folder")
        stack = Stack(layers.__getitem__, dict.fromkeys(layers))
        stack.link()
        self._start(stack)

    @classmethod
    def _over(cls, stack: Stack[BaseStore]) -> Self:
        """For a stack whose stores are opened only when needed, and inherit their types from the start."""
        store = cls.__new__(cls)
        store._start(stack)
        return store

    def _start(self, stack: Stack[BaseStore]) -> None:
        self._stack = stack
        self._ranked: dict[str, BaseStore] = {}
        super().__init__(stack.layer("project")._backend)

    def __repr__(self) -> str:
        return f"LayeredStore({', '.join(f'{name}={store!r}' for name, store in self.layers.items())})"

    @property
    def layers(self) -> Mapping[str, BaseStore]:
        """Each layer's own store by its name, nearest first."""
        return self._stack.present()

    def layer_of(self, entry: Entry) -> str | None:
        """The layer that an entry came from, to whose folder its `path` is relative. None when it is in none."""
        layers = self.layers
        if (entry.path or "").startswith("."):
            held = (name for name, store in layers.items() if store._parse(entry.path or "") == entry)
            return next(held, None)
        return origin(layers, entry)

    @property
    def types(self) -> TypeRegistry:
        """The types that a new memory may have: the project's, over those of every other layer."""
        self._stack.link()
        return super().types

    def _before_use(self) -> None:
        self._stack.link()
        layers = self._stack.present()
        for store in layers.values():
            store._before_use()
        self._recover()
        # A store that stays open must see a layer whose folder another process has made.
        if layers != self._ranked:
            ranked = [Layer(store._backend, name, store._settings.project) for name, store in layers.items()]
            settings = self._settings
            self._recall = Recall(ranked, settings.recall, settings.now, settings.mask, self._backend.report)
            self._ranked = layers

    def _recover(self) -> None:
        if self._backend.exists(SPANNING):
            from flyto_memory.stores.layers.batch import recover

            recover(self._stack)

    def _write(
        self,
        changes: Iterable[Change | Put],
        *,
        key: str | None = None,
        action: str | None = None,
        moves: Iterable[tuple[str, str]] = (),
    ) -> Receipt:
        from flyto_memory.stores.layers.batch import apply_layered

        self._before_use()
        return apply_layered(self._stack, [*changes], key=key, action=action, moves=[*moves])

    def _was_applied(self, key: str) -> bool:
        from flyto_memory.stores.layers.batch import first_use

        return first_use(self._stack, key) is not None

    def promote(self, name: str, *, to: str, replace: bool = False) -> Receipt:
        """Moves a memory to a farther layer, through that layer's guards. The nearer copy is archived.

        With `replace` it overwrites a memory of the same name there. An interrupted call leaves the memory in both
        layers, and a second call finishes the move. Offer this to people, never to a model.
        """
        from flyto_memory.stores.layers.promotion import promote

        self._before_use()
        return promote(self._stack, name, to, replace)

    def get(self, name: str, *, include_expired: bool = False) -> Entry | None:
        """The nearest memory with this path, name or file stem."""
        self._recover()
        found = find(self.layers, name, include_expired=include_expired)
        return found and found[1]

    def list(
        self,
        *,
        type: str | None = None,
        tag: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include_expired: bool = False,
        archived: bool = False,
    ) -> builtins.list[Entry]:
        """The memories that no nearer layer hides, or with `archived` those in every archive, newest first."""
        listed = self._listed(type=type, tag=tag, metadata=metadata, include_expired=include_expired, archived=archived)
        return [entry for _, entry in listed]

    def _listed(
        self, *, include_expired: bool = False, archived: bool = False, **filters: Any
    ) -> builtins.list[tuple[str, Entry]]:
        """`list`, with each memory's layer."""
        self._recover()
        accept = header_filter(filters.get("type"), filters.get("tag"), filters.get("metadata"))
        listed: builtins.list[tuple[str, Entry]] = []
        hidden: Collection[str] = ()
        for layer, store in self.layers.items():
            # The filters come last: a memory that they leave out still hides its namesakes.
            entries = store.list(include_expired=include_expired, archived=archived)
            listed += [(layer, entry) for entry in entries if normalize("NFC", entry.name) not in hidden]
            hidden = () if archived else {normalize("NFC", entry.name) for _, entry in listed}
        listed.sort(key=lambda item: item[1].updated.timestamp() if item[1].updated else 0, reverse=True)
        return [item for item in listed if accept(vars(item[1]))] if accept else listed

    def _used(self, entries: Iterable[Entry]) -> None:
        layers = self.layers
        found = [(origin(layers, entry) if len(layers) > 1 else "project", entry) for entry in entries]
        for name, store in layers.items():
            store._used(entry for layer, entry in found if layer == name)

    def index_text(self) -> str:
        """Every layer's index under its own heading, together within the limits of one."""
        from flyto_memory.stores.layers.memory_md import layered_index_text

        self._before_use()
        return layered_index_text(self.layers)

    def close(self) -> None:
        super().close()
        for store in self.layers.values():
            store.close()
