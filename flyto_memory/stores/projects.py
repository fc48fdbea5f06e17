"""Finds a project's memory folder. `projects/<hash>/project.json` in the home records its root, remote and link."""

from __future__ import annotations

import contextlib
import os
from typing import NamedTuple

from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import Checkout, find_checkout, repository_of
from flyto_memory.folder.paths import flyto_home, make_home
from flyto_memory.folder.state import read_json, write_json
from flyto_memory.stores.options import Settings

_RECORD = "project.json"


class Project(NamedTuple):
    """A checkout and its memory folder. `key` names its place under `projects/`, which is that folder's default."""

    checkout: Checkout
    key: str
    folder: str
    remote: str | None

    def option(self, settings: Settings) -> Settings:
        """Tells a store of its project, which is recorded only once something is written."""
        return settings._replace(project=self.checkout.top, before_write=self._record_once)

    def _record_once(self) -> None:
        # A store may stay open for days, and must not write over a link that was made meanwhile.
        if not _read(_key(self.checkout.root)):
            self.record()

    def record(self) -> None:
        own = _key(self.checkout.root)
        values = {"version": 1, "root": self.checkout.root, "remote": self.remote, "key": self.key}
        if self.folder != _default_folder(self.key):
            values["folder"] = self.folder
        if _read(own) != values:
            make_home()
            write_json(flyto_home("projects", own, _RECORD), values)

    def link(self, folder: str | None) -> Project:
        """Ties the project to a folder, or with None to its default one again. No memory is moved."""
        key = self.key if folder else _key(self.checkout.root)
        for other, record in _records():
            # Joining a moved project's folder takes over its state as well.
            if folder and os.path.realpath(folder) == os.path.realpath(_default_folder(other)):
                key = record.get("key", other)
        linked = self._replace(key=key, folder=os.path.abspath(folder) if folder else _default_folder(key))
        linked.record()
        return linked


def find_project(cwd: str | os.PathLike[str]) -> Project:
    if not os.path.isdir(cwd):
        raise ConfigError(f"{os.fspath(cwd)} is not a folder, so it has no project")
    try:
        checkout = find_checkout(cwd)
    except FileNotFoundError:
        raise ConfigError("the current directory was removed; change to one that exists") from None
    remotes = checkout.remotes()
    url = remotes.get("origin") or next(iter(remotes.values()), None)
    remote = repository_of(url, checkout.root) if url else None
    key = _key(checkout.root)
    record = own = _read(key)
    if not own and remote and not os.path.isdir(_default_folder(key)):
        key, record = next((found for found in _records() if found[1].get("remote") == remote), (key, {}))
    key = record.get("key", key)
    project = Project(checkout, key, record.get("folder") or _default_folder(key), remote)
    if own and own.get("remote") != remote:
        with contextlib.suppress(OSError):
            project.record()
    return project


def known_projects() -> list[tuple[str, str]]:
    """The (root, memory folder) of each project that this machine has recorded."""
    return [
        (record.get("root", ""), record.get("folder") or _default_folder(record.get("key", key)))
        for key, record in _records()
    ]


def orphans() -> list[tuple[str, str]]:
    """The (old root, memory folder) of each project whose directory is gone and whose folder nobody has joined."""
    records = known_projects()
    joined = {folder for root, folder in records if os.path.isdir(root)}
    return [(root, folder) for root, folder in records if folder not in joined and os.path.isdir(folder)]


def _key(root: str) -> str:
    return revision_of(os.fsencode(root))[:16]


def _default_folder(key: str) -> str:
    return flyto_home("projects", key, "memory")


def _records() -> list[tuple[str, dict[str, str]]]:
    try:
        keys = sorted(os.listdir(flyto_home("projects")))
    except OSError:
        return []
    return [(key, record) for key in keys if (record := _read(key))]


def _read(key: str) -> dict[str, str]:
    record = read_json(flyto_home("projects", key, _RECORD))
    return record if all(isinstance(record.get(name, ""), str) for name in ("root", "key", "folder")) else {}
