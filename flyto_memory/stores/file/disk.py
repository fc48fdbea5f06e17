"""The back end of a `FileStore`: a folder, its lock and its index."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import get_ident
from typing import TYPE_CHECKING, TypeVar

from flyto_memory.core.entry import Entry, File
from flyto_memory.core.errors import FlytoMemoryError, ReadOnly, StorageError
from flyto_memory.core.events import Reporter
from flyto_memory.folder import ownership
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.scan import Listing
from flyto_memory.folder.state import LOCK, generation
from flyto_memory.recall.search_index import SearchIndex
from flyto_memory.stores.file.index_file import IndexFile
from flyto_memory.stores.options import Settings

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt
    from flyto_memory.stores.gate import PlannedBatch

T = TypeVar("T")


class Disk:
    """One folder, as the gate and the read path use it.

    Readers take no lock: they read, and read again under the lock only if a batch landed meanwhile.
    """

    def __init__(self, path: str | os.PathLike[str], settings: Settings) -> None:
        self.settings = settings
        self.inherited_types = settings.types
        self.report = Reporter(settings.observers)
        self.folder = Folder(path, strict=settings.strict_symlinks, report=self.report)
        self.cache = IndexFile(self.folder, settings.index_seconds, settings.watch)
        self._reading: set[int] = set()

    def read(self, path: str) -> File | None:
        return self.folder.read(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.folder.join(path))

    def paths_under(self, dot_folder: str) -> Sequence[str]:
        return sorted(Listing(self.folder, under=dot_folder, shallow=True).files)

    def refresh(self) -> None:
        self.consistently(self.cache.refresh)

    def query(self, action: Callable[[SearchIndex], T]) -> T:
        # The index takes each batch in one transaction, and a refresh checks that it saw no half of one.
        return self.cache.use(lambda catalog: action(catalog.index))

    def load(self, paths: Iterable[str]) -> dict[str, Entry]:
        wanted = list(paths)
        return self.consistently(lambda: self.cache.use(lambda catalog: catalog.load(wanted)))

    def consistently(self, action: Callable[[], T]) -> T:
        thread = get_ident()
        if thread in self._reading:
            return action()
        self._reading.add(thread)
        try:
            before = generation(self.folder)
            if before is not None:
                try:
                    result = action()
                except FlytoMemoryError:
                    if generation(self.folder) == before:
                        raise
                else:
                    if generation(self.folder) == before:
                        return result
            try:
                with self.locked():
                    return action()
            except (ReadOnly, StorageError):
                self.report("journal.pending", "warning", reason="an unfinished batch cannot be completed from here")
                return action()
        finally:
            self._reading.discard(thread)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Takes the folder's lock, and finishes the batch of any writer that died."""
        from flyto_memory.folder import journal, lock

        root = self.folder.root
        try:
            self.folder.make_state()
            path = self.folder.join(self.folder.resolve(LOCK))
            nested = lock.is_held(path)
            with lock.exclusive(path, self.settings.lock_seconds):
                if not nested:
                    journal.recover(self.folder)
                yield
        except FlytoMemoryError:
            raise
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
                reason = f"{error.strerror}; nothing was changed{ownership.advice(self.folder)}"
                raise ReadOnly(f"cannot write in {root}: {reason}") from error
            raise StorageError(f"cannot write in {root}: {error.strerror or error}; nothing was lost") from error
        finally:
            ownership.hand_back(self.folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self.settings.before_write:
            self.settings.before_write()
        with self.locked():
            self.cache.refresh(writing=True)
            yield

    def replay(self, key: str) -> tuple[str, Receipt] | None:
        from flyto_memory.folder.receipts import Receipts

        return Receipts(self.folder).get(key)

    def commit(self, batch: PlannedBatch) -> Receipt:
        from flyto_memory.stores.file.commit import commit_to_disk

        return commit_to_disk(self, batch)

    def used(self, paths: Iterable[str]) -> None:
        from flyto_memory.folder import usage

        usage.record(self.folder, paths, self.settings.now())

    def close(self) -> None:
        self.cache.close()
        ownership.hand_back(self.folder)
