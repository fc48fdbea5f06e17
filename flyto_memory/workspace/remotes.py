"""Builds the adapter that a [sync] table describes, sets a remote up, and says how it stands."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from flyto_memory.config.edit import update_config
from flyto_memory.config.file import same_folder
from flyto_memory.config.schema import check_sections
from flyto_memory.core.entry import format_date
from flyto_memory.core.errors import ConfigError, SyncError
from flyto_memory.stores.file.disk import Disk
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.file.sync_driver import Driver
from flyto_memory.stores.inner import inner
from flyto_memory.sync.engine.run import Consent
from flyto_memory.sync.engine.status import standing
from flyto_memory.sync.git.adapter import GitSyncAdapter, checked_url
from flyto_memory.sync.git.takeover import take_over
from flyto_memory.sync.policy import ConflictPolicy, PullPolicy, SyncConfig
from flyto_memory.sync.remote_adapter import RemoteAdapter
from flyto_memory.sync.result import SyncResult
from flyto_memory.workspace.sync import BackgroundDriver
from flyto_memory.workspace.workspace import Workspace

# These describe one remote, so a new one does not inherit them.
_OF_THE_REMOTE = ("url", "branch", "shared", "project", "endpoint", "token_env")


def _is_s3(url: str) -> bool:
    return url.strip().lower().startswith("s3://")


def build_adapter(table: Mapping[str, Any], *, offline: bool = False) -> RemoteAdapter:
    """An `offline` adapter is only looked at, so it needs no token."""
    common = {key: table[key] for key in ("shared", "deadline") if key in table}
    if _is_s3(table["url"]):
        from flyto_memory.sync.s3.adapter import S3SyncAdapter

        return S3SyncAdapter(table["url"], endpoint_url=table.get("endpoint"), **common)
    token = None
    if not offline and (name := table.get("token_env")) and not (token := os.environ.get(name)):
        raise SyncError(f"the environment variable {name} is not set; set it to the token for the sync remote")
    common.update((key, table[key]) for key in ("branch", "author", "git") if key in table)
    adapter = GitSyncAdapter(table["url"], token=token, **common)
    adapter._project = table.get("project")
    return adapter


def build_driver(disk: Disk, table: Mapping[str, Any], *, offline: bool = False) -> Driver:
    config = SyncConfig(pull=PullPolicy.NEVER, conflicts=table.get("conflicts", ConflictPolicy.MERGE))
    return Driver(disk, build_adapter(table, offline=offline), config)


def store_of(workspace: Workspace, folder: str) -> FileStore:
    """As a layer if it is one, since a layer inherits types from the others."""
    layer = next((name for name, path in workspace.folders.items() if same_folder(path, folder)), None)
    return workspace.layer(layer) if layer else workspace.open(folder)


def set_up(
    workspace: Workspace,
    folder: str,
    url: str,
    *,
    shared: bool,
    consent: Consent | None = None,
    taking_over: bool = False,
    **keys: Any,
) -> SyncResult:
    """`keys` are those of the [sync] table, with None for the default. A remote that cannot be joined is not saved."""
    url = url.strip() if _is_s3(url) else checked_url(url)
    values = {key: value for key, value in {**keys, "url": url, "shared": shared or None}.items() if value is not None}
    check_sections({"sync": values})
    if misfits := sorted(values.keys() & (("branch", "token_env") if _is_s3(url) else ("endpoint",))):
        raise ConfigError(f"{misfits[0].replace('_', '-')} does not apply to this kind of remote; leave it out")
    store, config = store_of(workspace, folder), workspace.config_of(folder)
    own = config.own.get("sync", {})
    dropped = {} if own.get("url") == url else dict.fromkeys(own.keys() & _OF_THE_REMOTE)
    table = {**{key: value for key, value in config["sync"].items() if key not in dropped}, **values}
    driver = BackgroundDriver(inner(store).disk, table)
    engine = driver.inline.engine()
    engine.consent = (consent or Consent())._replace(rejoin=True)

    def remember() -> None:
        update_config("sync", {**dropped, **values}, folder)
        inner(store).driver = driver
        driver.touch()

    if taking_over:
        take_over(engine)
        remember()
        engine.consent = engine.consent._replace(adopt_remote=True)
    try:
        result = driver.inline.run(pull=True, push=True, engine=engine)
    except SyncError:
        # A conflict, or a push that is refused, comes after the remote has been read and found fit.
        if engine.has_met_remote:
            remember()
        raise
    remember()
    return result


def describe(driver: BackgroundDriver) -> dict[str, Any]:
    engine = build_driver(driver.disk, driver.table, offline=True).engine()
    now = standing(engine.local, engine.files, shared=driver.table.get("shared", False))
    name = driver.table.get("token_env")
    error = now.error or (f"the environment variable {name} is not set" if name and not os.environ.get(name) else None)
    return {
        "remote": engine.name + (", shared" if now.shared else ""),
        "last_sync": format_date(datetime.fromtimestamp(int(now.last_sync), UTC)) if now.last_sync else "never",
        "pending": now.pending,
        "sync_error": error,
        "held": [f"{path}: {reason}" for path, reason in now.held.items()],
        "conflicts": now.conflicts,
    }
