"""A store's settings, and the functional options for its guards, types, events and files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from flyto_memory.core.errors import ConfigError
from flyto_memory.core.events import Observer
from flyto_memory.recall.engine import RecallSettings

if TYPE_CHECKING:
    from pathlib import Path

    from flyto_memory.core.guards import Guard
    from flyto_memory.core.types import TypeRegistry
    from flyto_memory.stores.file_store import FileStore, SyncDriver


class Backupper(Protocol):
    """Keeps the caller's own copies."""

    def backup(self, path: Path) -> None:
        """Called while the file at `path` still holds its old bytes. A failure is reported, and the save goes on."""


def _now() -> datetime:
    return datetime.now(UTC)


class Settings(NamedTuple):
    """Not public: programs pass options, and never read or build this."""

    clock: Callable[[], datetime] = _now
    allow: frozenset[str] | None = frozenset()  # None turns the secret guard off
    guards: tuple[Guard, ...] = ()
    observers: tuple[Observer, ...] = ()
    backuppers: tuple[Backupper, ...] = ()
    types: Callable[[], TypeRegistry] | None = None
    strict_symlinks: bool = False
    watch: bool = False
    read_only: bool = False
    project: str | None = None
    cwd: str | None = None  # a directory in the project of which this store is a layer
    lock_seconds: float = 30.0
    index_seconds: float | None = None  # how long a read may spend indexing before it answers from what it has
    before_write: Callable[[], None] | None = None
    recall: RecallSettings = RecallSettings()
    sync: Callable[[FileStore], SyncDriver] | None = None

    def now(self) -> datetime:
        moment = self.clock()
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def mask(self, text: str) -> str:
        """`text` with its secrets hidden, as a model may see it."""
        from flyto_memory.core.secrets import mask

        return text if self.allow is None else mask(text, self.allow)


Option = Callable[[Settings], Settings]


def build_settings(options: Iterable[Option]) -> Settings:
    settings = Settings()
    for option in options:
        try:
            settings = option(settings)
        except (TypeError, AttributeError):
            settings = None  # type: ignore[assignment]
        if not isinstance(settings, Settings):
            raise ConfigError(f"{option!r} is not an option; pass the result of a call such as with_watcher()")
    return settings


def with_secret_guard(*, enabled: bool = True, allow: Iterable[str] = ()) -> Option:
    """Lets through the finding ids or rule names in `allow`, or turns the guard and its masks off."""
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    return lambda settings: settings._replace(allow=allowed.union(settings.allow or ()) if enabled else None)


def with_guard(guard: Guard) -> Option:
    """Adds a check of each memory about to be written."""
    return lambda settings: settings._replace(guards=(*settings.guards, guard))


def with_backups(backupper: Backupper) -> Option:
    return lambda settings: settings._replace(backuppers=(*settings.backuppers, backupper))


def with_observer(observer: Observer) -> Option:
    """Adds a receiver of events. Its failure never fails the store."""
    return lambda settings: settings._replace(observers=(*settings.observers, observer))


def with_type_registry(registry: TypeRegistry) -> Option:
    """The types that the store starts from. The folder's own `.types/` are laid over them."""
    return lambda settings: settings._replace(types=lambda: registry)


def with_strict_symlinks() -> Option:
    """Refuses a linked root and every link in the folder, not only those that leave it."""
    return lambda settings: settings._replace(strict_symlinks=True)


def with_watcher() -> Option:
    """Follows change events instead of scanning the folder on each read. For a store that stays open."""
    return lambda settings: settings._replace(watch=True)


def with_clock(clock: Callable[[], datetime]) -> Option:
    return lambda settings: settings._replace(clock=clock)


def with_read_only() -> Option:
    """Makes every change raise `ReadOnly`. A sync still brings changes in."""
    return lambda settings: settings._replace(read_only=True)


def with_project(root: str | os.PathLike[str]) -> Option:
    """The code that the memories are about. `FileStore.for_project` sets it."""
    return lambda settings: settings._replace(project=os.path.realpath(root))
