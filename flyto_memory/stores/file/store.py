"""`FileStore`: memories as a folder of markdown files."""

from __future__ import annotations

import builtins
import os
from typing import TYPE_CHECKING, Protocol, Self

from flyto_memory.core.errors import NotFound, ReadOnly
from flyto_memory.folder import generation
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.file.disk import Disk
from flyto_memory.stores.options import Option, build_settings

if TYPE_CHECKING:
    from pathlib import Path

    from flyto_memory.core.changes import Receipt
    from flyto_memory.folder.history import Batch
    from flyto_memory.sync.result import SyncResult


class SyncDriver(Protocol):
    """Decides when a store pulls and pushes. `with_sync` supplies one."""

    def before_use(self) -> None: ...

    def after_write(self, receipt: Receipt) -> Receipt: ...

    def run(self, *, pull: bool, push: bool) -> SyncResult: ...

    def close(self) -> None: ...


class FileStore(BaseStore):
    """Safe across threads and processes. The folder is created by the first write."""

    def __init__(self, dir: str | os.PathLike[str], *options: Option) -> None:
        self._disk = Disk(dir, build_settings(options))
        super().__init__(self._disk)
        if generation.current(self._disk.folder) is None:
            self._disk.refresh()
        self._driver = self._settings.sync(self) if self._settings.sync else None

    @classmethod
    def for_project(cls, cwd: str | os.PathLike[str] = ".", *options: Option) -> Self:
        """The store of the project that `cwd` is in. Subfolders and linked worktrees share one."""
        from flyto_memory.stores.projects import find_project

        project = find_project(cwd)
        return cls(project.folder, project.option, *options)

    def __repr__(self) -> str:
        return f"FileStore({self._disk.folder.root!r})"

    @property
    def dir(self) -> Path:
        from pathlib import Path

        return Path(self._disk.folder.root)

    def _before_use(self) -> None:
        if self._driver:
            self._driver.before_use()

    def _after_write(self, receipt: Receipt) -> Receipt:
        return self._driver.after_write(receipt) if self._driver else receipt

    def update_index(self) -> Receipt:
        """Looks at every file, and rewrites the generated block of MEMORY.md to match."""
        from flyto_memory.stores.gate import apply_batch

        if self._settings.read_only:
            raise ReadOnly("this store is read-only; nothing was changed")
        self._disk.consistently(lambda: self._disk.cache.refresh(thorough=True))
        return apply_batch(self._disk, [], action="index")

    def history(self, *, name: str | None = None, limit: int | None = None) -> builtins.list[Batch]:
        """The batches that this machine remembers, newest first; with `name`, those that touched that memory."""
        from flyto_memory.stores.file.undo import batches

        entry = self.get(name, include_expired=True) if name else None
        found = batches(self._disk, entry.path if entry else name, limit)
        if name and not entry and not found:
            raise NotFound(f'no memory is named "{name}"; list the memories to see their names')
        return found

    def undo(self, *, batch: int | None = None) -> Receipt:
        """Reverts a batch, by default the last. Raises `RevisionConflict` if its files have changed since."""
        from flyto_memory.stores.file.undo import reversal

        self._before_use()
        record, changes = reversal(self._disk, batch)
        moves = [(target, source) for source, target in reversed(record.moves)]
        return self._write(changes, action=f"undo {record.id}", moves=moves)

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Writes the folder as a new tar.gz at `path`, without `.flyto/`."""
        from flyto_memory.stores.file.backups import write_backup

        return write_backup(self._disk, path)

    def restore_backup(self, path: str | os.PathLike[str]) -> Receipt:
        """Brings back the files in a backup as one batch, which `undo` reverts. Memories made since then stay."""
        from flyto_memory.stores.file.backups import read_backup

        return self._write(read_backup(self._disk, path), action="restore backup")

    def pull(self) -> SyncResult:
        return self._sync(pull=True, push=False)

    def push(self) -> SyncResult:
        return self._sync(pull=False, push=True)

    def sync(self) -> SyncResult:
        return self._sync(pull=True, push=True)

    def _sync(self, *, pull: bool, push: bool) -> SyncResult:
        from flyto_memory.sync.result import SyncResult

        return self._driver.run(pull=pull, push=push) if self._driver else SyncResult()

    def close(self) -> None:
        if self._driver:
            self._driver.close()
        super().close()
