"""What the gate and the read path need of the place where a store's files are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol, TypeVar

from flyto_memory.recall.source import Source

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt
    from flyto_memory.core.entry import File
    from flyto_memory.core.events import Reporter
    from flyto_memory.stores.gate import Commit
    from flyto_memory.stores.options import Settings

T = TypeVar("T")


class Backend(Source, Protocol):
    settings: Settings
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

    def commit(self, commit: Commit) -> Receipt:
        """Writes all of a batch or none of it, inside `writing`."""

    def used(self, paths: Iterable[str]) -> None:
        """Notes that these memories were shown to a model."""

    def close(self) -> None: ...
