"""What capture uses of this library's stores beyond `Store`, each with a stand-in for any other store."""

from __future__ import annotations

from collections.abc import Sequence

from flyto_memory.core.changes import Change, Receipt
from flyto_memory.core.errors import AmbiguousName
from flyto_memory.core.events import Reporter
from flyto_memory.core.secrets import mask
from flyto_memory.core.store import Store
from flyto_memory.core.types import TypeRegistry
from flyto_memory.editor.shown import Mask
from flyto_memory.stores.base import BaseStore


def mask_of(store: Store) -> Mask:
    return getattr(store, "_mask", mask)


def types_of(store: Store) -> TypeRegistry:
    types = getattr(store, "types", None)
    return types if isinstance(types, TypeRegistry) else TypeRegistry()


def reporter_of(store: Store) -> Reporter:
    return store._backend.report if isinstance(store, BaseStore) else Reporter()


def is_key_used(store: Store, key: str) -> bool:
    """Spares a model call. A store that cannot say still refuses the second batch."""
    return isinstance(store, BaseStore) and store._backend.replay(key) is not None


def is_name_taken(store: Store, name: str) -> bool:
    try:
        return bool(store.get(name, include_expired=True) if isinstance(store, BaseStore) else store.get(name))
    except AmbiguousName:
        return True


def write(store: Store, changes: Sequence[Change], key: str) -> Receipt:
    if isinstance(store, BaseStore):
        return store._write(changes, key=key, action="capture")
    return store.apply(changes, key=key)
