"""Sync as config.toml sets it up. The network is left to the detached worker, so that no hook waits for it."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flyto_memory.config.file import Config
from flyto_memory.stores.inner import inner
from flyto_memory.stores.options import Option
from flyto_memory.workspace.background import queue

if TYPE_CHECKING:
    from flyto_memory.core.changes import Receipt
    from flyto_memory.stores.file.disk import Disk
    from flyto_memory.stores.file.sync_driver import Driver
    from flyto_memory.sync.result import SyncResult
    from flyto_memory.workspace.workspace import Workspace

_TTL_SECONDS = 300
# More files than this would take a hook past its time to write, so they are left to the worker.
_HURRIED_FILES = 200


def options(config: Config) -> list[Option]:
    table = config["sync"]
    if not table.get("url"):
        return []
    return [lambda settings: settings._replace(sync=lambda disk: BackgroundDriver(disk, table))]


class BackgroundDriver:
    """Reads and writes only ask for a sync. `pull`, `push` and `sync` do one in the caller's thread."""

    def __init__(self, disk: Disk, table: Mapping[str, Any]) -> None:
        self.disk = disk
        self.table = table
        self._root = disk.folder.root
        self._stamp = os.path.join(queue.queue_of(self._root), "synced")
        self._used = False

    @cached_property
    def inline(self) -> Driver:
        from flyto_memory.workspace.remotes import build_driver

        return build_driver(self.disk, self.table)

    @property
    def shared(self) -> bool:
        from flyto_memory.workspace.remotes import build_driver

        return build_driver(self.disk, self.table, offline=True).shared

    def before_use(self) -> None:
        policy, first, self._used = self.table.get("pull", "ttl"), not self._used, True
        if policy == "always" or (policy == "once" and first) or (policy == "ttl" and self._is_stale()):
            self.request()

    def _is_stale(self) -> bool:
        try:
            return not -1 < time.time() - os.stat(self._stamp).st_mtime < self.table.get("ttl", _TTL_SECONDS)
        except OSError:
            return True

    def touch(self) -> None:
        """Starts the TTL again. An attempt counts, or each prompt of an offline machine would start a worker."""
        from flyto_memory.folder.paths import make_home

        with contextlib.suppress(OSError):
            make_home()
            os.makedirs(os.path.dirname(self._stamp), exist_ok=True)
            with open(self._stamp, "wb"):
                os.utime(self._stamp)

    def request(self) -> None:
        self.touch()
        # With its project, the worker also knows the private types that the folder inherits from other layers.
        queue.request(self._root, "sync", {"folder": self._root}, cwd=self.disk.settings.cwd)

    def after_write(self, receipt: Receipt) -> Receipt:
        if receipt.paths:
            self.request()
        return receipt

    def run(self, *, pull: bool, push: bool) -> SyncResult:
        self.touch()
        return self.inline.run(pull=pull, push=push)

    def close(self) -> None:
        """Nothing stays open between syncs."""


def synced_layers(workspace: Workspace) -> dict[str, BackgroundDriver]:
    """The driver of each layer that has a remote, even if its folder has gone."""
    drivers = {name: inner(workspace.layer(name)).driver for name in workspace.folders if _has_remote(workspace, name)}
    return {name: driver for name, driver in drivers.items() if isinstance(driver, BackgroundDriver)}


def _has_remote(workspace: Workspace, layer: str) -> bool:
    return bool(workspace.config_of(workspace.folders[layer])["sync"].get("url"))


def request_sync(workspace: Workspace) -> None:
    """Starts a detached sync of every layer that has a remote."""
    for driver in synced_layers(workspace).values():
        driver.request()


def pull_now(workspace: Workspace, seconds: float) -> None:
    """Pulls every layer that has a remote, waiting for them `seconds` in all. The worker does what is left."""
    from flyto_memory.core.errors import SyncError
    from flyto_memory.workspace.background import failures

    end = time.monotonic() + seconds
    try:
        drivers = [driver for driver in synced_layers(workspace).values() if driver.table.get("pull") != "never"]
        for driver in drivers:
            try:
                finished = (left := end - time.monotonic()) > 0 and _pull_within(driver, left)
            except SyncError:
                # The worker has longer to try, and `status` says why if it fails too.
                finished = False
            if not finished:
                driver.request()
    except Exception as error:
        failures.record("sync pull", error)


def _pull_within(driver: BackgroundDriver, seconds: float) -> bool:
    """Returns whether nothing is left to bring in or to send."""
    driver.touch()
    engine = driver.inline.engine(seconds)
    engine.most_files = _HURRIED_FILES
    driver.inline.run(pull=True, push=False, engine=engine)
    state = engine.files.load()
    return state.applied == state.head and (state.head == state.tip or driver.disk.settings.read_only)


def run_job(workspace: Workspace, payload: Mapping[str, Any]) -> None:
    """The worker's part: one whole sync of the folder."""
    from flyto_memory.workspace.remotes import store_of

    store_of(workspace, payload.get("folder", workspace.folder)).sync()


def status_facts(workspace: Workspace) -> dict[str, Any]:
    """What `status` shows of each remote, with no network. The keys of other layers start with the layer's name."""
    from flyto_memory.workspace.remotes import describe

    return {
        key if name == "project" else f"{name}_{key}": value
        for name, driver in synced_layers(workspace).items()
        for key, value in describe(driver).items()
    }


def set_up(workspace: Workspace, folder: str, url: str, *, shared: bool, **choices: Any) -> SyncResult:
    """Syncs `folder` with `url`, and makes that its remote. See `remotes.set_up` for the `choices`."""
    from flyto_memory.workspace import remotes

    return remotes.set_up(workspace, folder, url, shared=shared, **choices)
