"""`SyncAdapter`, which carries a folder somewhere else, and `SyncFolder`, which is how it reaches the folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from flyto_memory.sync.policy import ConflictPolicy


class SyncFolder(Protocol):
    """A store's folder. Paths are relative, and MEMORY.md stands for its hand-written text alone."""

    @property
    def path(self) -> Path:
        """For the adapter's own bookkeeping. Write memories through `apply`."""

    def snapshot(self) -> dict[str, bytes]:
        """Every file that may travel, as of one moment. A file with a secret, a link or a huge file is left out."""

    def apply(self, changes: Mapping[str, bytes | None], *, base: Mapping[str, bytes]) -> tuple[str, ...]:
        """Writes files, and removes those given as None, in one batch that `undo` reverts. Returns the paths changed.

        `base` is the snapshot that the changes were worked out from. A file that differs from it by now is left
        alone, and so is one that a guard refuses.
        """


@runtime_checkable
class SyncAdapter(Protocol):
    """`pull` and `push` raise `SyncError` when they cannot finish."""

    def pull(self, folder: SyncFolder, policy: ConflictPolicy) -> SyncResult: ...

    def push(self, folder: SyncFolder, policy: ConflictPolicy) -> SyncResult: ...

    def is_available(self) -> bool:
        """Whether this machine has what the adapter needs. It uses no network."""


class NoopSyncAdapter:
    """Syncs nothing. A store with it is the same as a store without `with_sync`."""

    def pull(self, folder: SyncFolder, policy: ConflictPolicy) -> SyncResult:
        return SyncResult()

    def push(self, folder: SyncFolder, policy: ConflictPolicy) -> SyncResult:
        return SyncResult()

    def is_available(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    """The paths that came in, went out, were held back, and conflicted. `reasons` says why each was held."""

    pulled: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    reasons: Mapping[str, str] = field(default_factory=dict, hash=False)
