"""What our own stores offer beyond the `Store` protocol, with a stand-in for a store that has only the protocol."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from flyto_memory.core.entry import Entry, revision_of
from flyto_memory.core.errors import RevisionConflict

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt
    from flyto_memory.core.store import Store
    from flyto_memory.core.types import TypeRegistry

Mask = Callable[[str], str]
# Tidy ages only what a model wrote, and knows it by its source.
SOURCE = "agent"
_RETRIES = 8


def mask_of(store: Store) -> Mask:
    """Hides secrets as the store is set up to, and else by the built-in rules."""
    own: Mask | None = getattr(store, "_mask", None)
    if own is not None:
        return own
    from flyto_memory.core.secrets import mask

    return mask


def types_of(store: Store) -> TypeRegistry:
    from flyto_memory.core.types import TypeRegistry

    types = getattr(store, "types", None)
    return types if isinstance(types, TypeRegistry) else TypeRegistry()


def mark_used(store: Store, entries: Iterable[Entry]) -> None:
    if used := getattr(store, "_used", None):
        used(entries)


def version_of(entry: Entry) -> str:
    """Differs whenever the memory does, also in a store that gives no revisions."""
    return entry.revision or revision_of(ascii((entry.name, entry.description, entry.content)).encode())


def address_of(entry: Entry) -> str:
    """What `get` and the changes take for this very memory."""
    return entry.path or entry.name


def retrying(attempt: Callable[[], Receipt]) -> Receipt:
    """Runs a read, change and compare-and-swap again when another writer got in between."""
    for _ in range(_RETRIES):
        try:
            return attempt()
        except RevisionConflict:
            continue
    return attempt()
