"""`Namespaces`: one isolated store for each tenant or user of a server."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar, cast

from flyto_memory.core.errors import ConfigError, StorageError
from flyto_memory.folder.paths import Folder, make_folders
from flyto_memory.stores.file.disk import Disk
from flyto_memory.stores.file.store import FileInner, FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.namespaces.clearing import clear_store, stored_paths
from flyto_memory.stores.namespaces.paths import MEMORIES, folders_of, name_of
from flyto_memory.stores.options import Option, build_settings

_Method = TypeVar("_Method", bound=Callable[..., Any])


class _OpenStores:
    """Closes the stores that have been idle longest, once more than `limit` are open."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._mutex = threading.Lock()
        self._open: dict[FileStore, None] = {}  # in order of use
        self._calls: Counter[FileStore] = Counter()

    @contextlib.contextmanager
    def using(self, store: FileStore) -> Iterator[None]:
        with self._mutex:
            self._open.pop(store, None)
            self._open[store] = None
            self._calls[store] += 1
        try:
            yield
        finally:
            with self._mutex:
                self._calls -= Counter([store])
            self.trim(self._limit)

    def trim(self, limit: int) -> None:
        with self._mutex:
            excess = len(self._open) - limit
            idle = [store for store in self._open if store not in self._calls][:excess] if excess > 0 else []
            for store in idle:
                del self._open[store]
        # Closing may wait for a push, and the other namespaces must not wait with it.
        with contextlib.ExitStack() as closing:
            for store in idle:
                closing.callback(store.close)


def _counted(method: _Method) -> _Method:
    @functools.wraps(method)
    def call(self: _Member | _MemberInner, /, *arguments: Any, **keywords: Any) -> Any:
        with (self if isinstance(self, _MemberInner) else cast(_MemberInner, inner(self))).in_use():
            return method(self, *arguments, **keywords)

    return cast(_Method, call)


class _MemberInner(FileInner):
    in_use: Callable[[], contextlib.AbstractContextManager[None]]

    # A `LayeredStore` goes past the public methods, but never past `before_use`.
    before_use = _counted(FileInner.before_use)
    write = _counted(FileInner.write)
    recollect = _counted(FileInner.recollect)
    sync = _counted(FileInner.sync)


class _Member(FileStore):
    """A store that tells the pool of each use. A caller may keep it for ever, and it opens again once closed."""

    def __init__(self, pool: _OpenStores, dir: str, *options: Option) -> None:
        self._inner = inside = _MemberInner(Disk(dir, build_settings(options)))
        inside.in_use = functools.partial(pool.using, self)

    get = _counted(FileStore.get)
    list = _counted(FileStore.list)
    search = _counted(FileStore.search)
    index_text = _counted(FileStore.index_text)
    update_index = _counted(FileStore.update_index)
    undo = _counted(FileStore.undo)
    backup = _counted(FileStore.backup)


class Namespaces:
    """A `FileStore` for each name, such as "tenant/acme/user-42". A namespace is not authentication.

    Every store gets `options`, and then what `options_for(name)` returns. At most `max_open` idle stores hold files
    and threads. Safe across threads and processes.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        *options: Option,
        options_for: Callable[[str], Iterable[Option]] | None = None,
        max_open: int = 64,
    ) -> None:
        if not isinstance(max_open, int) or max_open < 1:
            raise ConfigError(f"max_open is {max_open!r}; give a whole number from 1 up")
        if options_for is not None and not callable(options_for):
            raise ConfigError("options_for is a function of the name, such as lambda name: [with_read_only()]")
        if build_settings(options).sync:
            raise ConfigError(
                "one remote for all namespaces would merge their memories; "
                "return with_sync from options_for, with a remote for each name"
            )
        self._root = Folder(root).root
        try:
            make_folders(self._root, 0o700)
        except OSError as error:
            raise StorageError(f"cannot create {self._root}: {error.strerror}; choose another root") from error
        self._options = options
        self._options_for = options_for
        self._pool = _OpenStores(max_open)
        self._stores: weakref.WeakValueDictionary[str, _Member] = weakref.WeakValueDictionary()
        self._mutex = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Namespaces({self._root!r})"

    def store(self, name: str) -> FileStore:
        """The store of exactly this name. Its folder is created by the first write."""
        folder = os.path.join(self._root, *folders_of(name), MEMORIES)
        with self._mutex:
            store = self._stores.get(name)
        if store is None:
            own = self._options_for(name) if self._options_for else ()
            if not isinstance(own, Iterable):
                raise ConfigError("options_for must return a list of options, which may be empty")
            made = _Member(self._pool, folder, *self._options, *own)
            with self._pool.using(made), self._mutex:
                store = self._stores.setdefault(name, made)
        return store

    def names(self, *, under: str | None = None) -> list[str]:
        """The namespaces that hold something on this machine. `under="a"` gives "a" and "a/b", and not "ab"."""
        found = []
        for path, folders, _ in os.walk(os.path.join(self._root, *(folders_of(under) if under is not None else ()))):
            if MEMORIES in folders:
                folders.remove(MEMORIES)
                name = name_of(os.path.relpath(path, self._root).split(os.sep))
                if name and stored_paths(Folder(os.path.join(path, MEMORIES))):
                    found.append(name)
        return sorted(found)

    def clear(self, name: str) -> int:
        """Erases this namespace's memories, archive, types and history, and returns how many memories there were.

        Names below it are other namespaces, and stay. It cannot be undone.
        """
        store = self.store(name)
        with self._pool.using(store):
            return clear_store(store)

    def close(self) -> None:
        """Closes every store that is not in the middle of a call."""
        self._pool.trim(0)
