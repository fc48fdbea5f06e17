"""What our own stores offer beyond the `Store` protocol, with a stand-in for a store that has only the protocol."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from flyto_memory.core.entry import Entry
from flyto_memory.core.events import Reporter
from flyto_memory.core.store import Store
from flyto_memory.stores.base import BaseStore

if TYPE_CHECKING:
    from flyto_memory.core.types import TypeRegistry

Mask = Callable[[str], str]


def mask_of(store: Store) -> Mask:
    """Hides secrets as the store is set up to, and else by the built-in rules."""
    if isinstance(store, BaseStore):
        return store._mask
    from flyto_memory.core.secrets import mask

    return mask


def is_read_only(store: Store) -> bool:
    return isinstance(store, BaseStore) and store._settings.read_only


def reporter_of(store: Store) -> Reporter:
    """Reaches the store's observers if it has any, and the log."""
    return store._backend.report if isinstance(store, BaseStore) else Reporter()


def types_of(store: Store) -> TypeRegistry:
    from flyto_memory.core.types import TypeRegistry

    types = getattr(store, "types", None)
    return types if isinstance(types, TypeRegistry) else TypeRegistry()


def mark_used(store: Store, entries: Iterable[Entry]) -> None:
    if isinstance(store, BaseStore):
        store._used(entries)
