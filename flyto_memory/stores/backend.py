"""The place where a store's files are, as the gate and the read path see it, and a request to write there."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from flyto_memory.recall.source import Source

if TYPE_CHECKING:
    from flyto_memory.core.changes import Change, Put, Receipt
    from flyto_memory.core.entry import File
    from flyto_memory.core.events import Reporter
    from flyto_memory.core.types.registry import TypeRegistry
    from flyto_memory.stores.gate import PlannedBatch
    from flyto_memory.stores.options import Settings

T = TypeVar("T")


class WriteRequest(NamedTuple):
    """One batch for the gate."""

    changes: Sequence[Change | Put]
    key: str | None = None  # for idempotency
    action: str = ""  # its name in the history; by default, the verbs of the changes
    moves: Sequence[tuple[str, str]] = ()  # which removed and added paths are one memory
    digest: str = ""  # kept with `key`, for a caller whose own batch was not these changes
    tie: str = ""  # shared with the batches in other layers that are the same step
    folders: Sequence[str] = ()  # those of all the batches with this `tie`
    earlier: Mapping[str, File | None] = {}  # for files that were changed outside the gate, what undo brings back
    returning: Mapping[str, str] = {}  # for an undo, the `waited` of the record that it reverts
    tip: str = ""  # for a sync, the commit that it brings in


def new_tie() -> str:
    return "#" + os.urandom(6).hex()


class Backend(Source, Protocol):
    """A folder on disk, or files in memory."""

    settings: Settings
    inherited_types: Callable[[], TypeRegistry] | None  # `settings.types`, until the store becomes a layer
    report: Reporter

    def read(self, path: str) -> File | None: ...

    def exists(self, path: str) -> bool: ...

    def paths_under(self, dot_folder: str) -> Sequence[str]: ...

    def consistently(self, action: Callable[[], T]) -> T:
        """Runs `action`, perhaps twice, so that no batch lands between its reads."""

    def writing(self) -> AbstractContextManager[None]:
        """Keeps other writers out, with the index up to date."""

    def replay(self, key: str) -> tuple[str, Receipt] | None:
        """The digest of the batch that used this idempotency key, and its receipt."""

    def commit(self, batch: PlannedBatch) -> Receipt:
        """Writes all of a batch or none of it, inside `writing`."""

    def used(self, paths: Iterable[str]) -> None:
        """Notes that these memories were shown to a model."""

    def close(self) -> None: ...
