"""Keeps a few projects open between requests, so that a look at one costs no scan of its folders."""

from __future__ import annotations

import os
import threading
from typing import NamedTuple

from flyto_memory.config.file import config_path
from flyto_memory.stores.file.disk import Disk
from flyto_memory.stores.file.store import SyncDriver
from flyto_memory.stores.options import Settings, with_watcher
from flyto_memory.workspace.background.sync_driver import BackgroundDriver
from flyto_memory.workspace.browse.inbox import Inbox
from flyto_memory.workspace.browse.lookout import Lookout
from flyto_memory.workspace.browse.shelf import Shelf
from flyto_memory.workspace.projects.listing import Listed, find_listed, list_projects
from flyto_memory.workspace.workspace import Workspace

# Each open layer has a watcher, and a user may have only so many.
_MOST_OPEN = 4


class Opened(NamedTuple):
    """An open project. `stamp` is the state of config.toml that it was opened with."""

    project: Listed
    workspace: Workspace
    shelf: Shelf
    inbox: Inbox
    lookout: Lookout
    stamp: tuple[int, ...]


def listed_of(workspace: Workspace) -> Listed:
    """The project of a workspace, which this machine may not have recorded yet."""
    checkout = workspace.project and workspace.project.checkout
    name = os.path.basename(checkout.root if checkout else workspace.folder)
    return Listed(name or workspace.folder, checkout.top if checkout else None, workspace.folder)


class OpenProjects:
    """Opens projects by id, and opens them anew when the settings change. `home` is the one to start from."""

    def __init__(self, home: Listed) -> None:
        self.home = home
        self._open: dict[str, Opened] = {}
        self._mutex = threading.Lock()

    def all(self) -> list[Listed]:
        return [self.home, *(project for project in list_projects() if project.id != self.home.id)]

    def get(self, id: str) -> Opened:
        """Raises NotFound for an id that no project has."""
        with self._mutex:
            stamp, opened = _config_stamp(), self._open.pop(id, None)
            if opened is None or opened.stamp != stamp:
                if opened:
                    opened.workspace.close()
                project = self.home if id == self.home.id else find_listed(id)
                workspace = project.open([with_watcher(), _syncing_only_after_writes])
                shelf = Shelf(workspace)
                opened = Opened(project, workspace, shelf, Inbox(workspace), Lookout(workspace, shelf), stamp)
            self._open[id] = opened
            if len(self._open) > _MOST_OPEN:
                self._open.pop(next(iter(self._open))).workspace.close()
            return opened

    def close(self) -> None:
        with self._mutex:
            while self._open:
                self._open.popitem()[1].workspace.close()


def _config_stamp() -> tuple[int, ...]:
    try:
        status = os.stat(config_path())
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino


def _syncing_only_after_writes(settings: Settings) -> Settings:
    """A read would otherwise start a sync now and then, and looking must change nothing."""
    if (build := settings.sync) is None:
        return settings

    def driver(disk: Disk) -> SyncDriver:
        built = build(disk)
        if isinstance(built, BackgroundDriver):
            built.table = {**built.table, "pull": "never"}
        return built

    return settings._replace(sync=driver)
