"""Which memory, and which version of it, a model saw or changes, in any store."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from flyto_memory.core.entry import Entry, revision_of
from flyto_memory.core.errors import RevisionConflict

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt

# Tidy ages only what a model wrote, and knows it by its source.
SOURCE = "agent"
_RETRIES = 8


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
