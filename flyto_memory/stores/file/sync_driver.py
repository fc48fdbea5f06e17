"""`with_sync`, and the driver that decides when a store pulls and pushes."""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from datetime import datetime

from flyto_memory.core.changes import Receipt
from flyto_memory.core.errors import ConfigError, FlytoMemoryError, ReadOnly, SyncConflict, SyncError
from flyto_memory.core.secrets.scan import mask
from flyto_memory.stores.file.disk import Disk
from flyto_memory.stores.file.sync_folder import StoreFolder
from flyto_memory.stores.options import Option
from flyto_memory.sync.adapter import NoopSyncAdapter, SyncAdapter, SyncResult
from flyto_memory.sync.engine.run import Engine
from flyto_memory.sync.policy import PullPolicy, SyncConfig, Terms
from flyto_memory.sync.privacy import PRIVATE, UNREVIEWED
from flyto_memory.sync.remote import without_credentials
from flyto_memory.sync.remote_adapter import RemoteAdapter

# A pull that failed is not tried again at once, or each read of an offline store would wait for the deadline.
_RETRY_SECONDS = 60.0
_PATH_FIELDS = ("pulled", "pushed", "held", "conflicts")


def with_sync(adapter: SyncAdapter | None = None, config: SyncConfig | None = None) -> Option:
    """Pulls before reads as `config` says, and pushes each write before it returns."""
    if not isinstance(adapter, SyncAdapter | None) or isinstance(adapter, type):
        raise ConfigError("with_sync takes an adapter first, such as GitSyncAdapter(url)")
    if not isinstance(config, SyncConfig | None):
        raise ConfigError("with_sync takes a SyncConfig second, such as SyncConfig.single_user()")
    if adapter is None or type(adapter) is NoopSyncAdapter:
        return lambda settings: settings._replace(sync=None)
    return lambda settings: settings._replace(sync=lambda disk: Driver(disk, adapter, config or SyncConfig()))


class Driver:
    """The `SyncDriver` that does its work in the caller's thread."""

    def __init__(self, disk: Disk, adapter: SyncAdapter, config: SyncConfig) -> None:
        self.folder = StoreFolder(disk)
        self._settings = disk.settings
        self._report = disk.report
        self._adapter = adapter
        self._config = config
        self._pulling = threading.Lock()
        self._running: set[int] = set()
        self._last_pull: tuple[datetime, bool] | None = None  # when it was tried, and whether it worked

    @property
    def shared(self) -> bool:
        """Whether other people can read the remote."""
        if not isinstance(self._adapter, RemoteAdapter):
            return False
        engine = self.engine()
        return engine.target.shared or engine.files.load().shared

    def engine(self, terms: Terms | None = None) -> Engine:
        """A new merge engine, for conflicts, repairs and status. Only the built-in adapters have one."""
        assert isinstance(self._adapter, RemoteAdapter)
        return self._adapter._engine(self.folder, self._config.conflicts, terms)  # noqa: SLF001 - a released class

    def before_use(self) -> None:
        # An observer or a guard may read the store from inside a sync.
        if threading.get_ident() in self._running or self._config.pull is PullPolicy.NEVER:
            return
        if self._is_due():
            with self._pulling:
                if self._is_due():
                    try:
                        self.run(pull=True, push=False)
                    except Exception as error:
                        self._last_pull = (self._settings.now(), False)
                        self._report("sync.pull_failed", "warning", reason=_reason(error))

    def _is_due(self) -> bool:
        policy = self._config.pull
        if self._last_pull is None or policy is PullPolicy.ALWAYS:
            return True
        moment, worked = self._last_pull
        lasts = self._config.ttl if policy is PullPolicy.TTL else float("inf")
        return (
            not 0 <= (self._settings.now() - moment).total_seconds() < (lasts if worked else min(lasts, _RETRY_SECONDS))
        )

    def after_write(self, receipt: Receipt) -> Receipt:
        if threading.get_ident() in self._running:
            return receipt
        try:
            result = self.run(pull=False, push=True)
        except Exception as error:
            reason = _reason(error)
            self._report("sync.push_failed", "warning", reason=reason)
            message = f"saved on this machine, but not pushed: {reason}"
            if not self._config.require_push:
                return replace(receipt, warnings=(*receipt.warnings, message))
            if isinstance(error, SyncConflict):
                raise SyncConflict(message, paths=error.paths) from error
            raise SyncError(message) from error
        held = {
            path: result.reasons.get(path, "the adapter held it back") for path in receipt.paths if path in result.held
        }
        warnings = [f"{path} stays on this machine: {reason}" for path, reason in held.items() if reason != UNREVIEWED]
        if self._config.require_push and any(reason not in (PRIVATE, UNREVIEWED) for reason in held.values()):
            raise SyncError("; ".join(warnings))
        warnings += [
            f"{path} was also changed elsewhere; flyto-memory sync conflicts has both versions"
            for path in receipt.paths
            if path in result.conflicts
        ]
        return replace(receipt, pushed=not held, warnings=(*receipt.warnings, *warnings))

    def run(self, *, pull: bool, push: bool, terms: Terms | None = None) -> SyncResult:
        """Does one sync and reports it to the observers. Only the built-in adapters take `terms`."""
        if self._settings.read_only and (not pull or (terms and terms.consent.review)):
            raise ReadOnly("this store is read-only, so it pulls and never pushes")
        push = push and not self._settings.read_only
        started = time.perf_counter()
        self._running.add(threading.get_ident())
        try:
            result = self.engine(terms).sync(push=push) if terms else self._call_adapter(pull=pull, push=push)
        finally:
            self._running.discard(threading.get_ident())
        if pull or isinstance(self._adapter, RemoteAdapter):
            self._last_pull = (self._settings.now(), True)
        counts = {key: len(getattr(result, key)) for key in _PATH_FIELDS}
        self._report("sync.finished", **counts, seconds=time.perf_counter() - started)
        for path in result.conflicts:
            self._report("sync.conflict", path=path)
        return result

    def _call_adapter(self, *, pull: bool, push: bool) -> SyncResult:
        adapter, policy = self._adapter, self._config.conflicts
        if isinstance(adapter, RemoteAdapter):
            pull = not push  # its push begins with a pull
        elif not adapter.is_available():
            raise SyncError(f"{type(adapter).__name__} is not available on this machine, so nothing was synced")
        came = adapter.pull(self.folder, policy) if pull else SyncResult()
        went = adapter.push(self.folder, policy) if push else SyncResult()
        paths = {key: tuple(dict.fromkeys([*getattr(came, key), *getattr(went, key)])) for key in _PATH_FIELDS}
        return SyncResult(**paths, reasons={**came.reasons, **went.reasons})


def _reason(error: Exception) -> str:
    """An error as text that is safe to show. Of another library's, which could hold a login, only the class."""
    return mask(without_credentials(str(error))) if isinstance(error, FlytoMemoryError) else type(error).__name__
