"""Opens the stores that a command, a hook or the MCP server works on, as the user's config says."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from flyto_memory.config.file import Config, load_config
from flyto_memory.stores.file_store import FileStore
from flyto_memory.stores.options import Option
from flyto_memory.stores.projects import Project, find_project


class Workspace:
    """With `dir` or FLYTO_MEMORY_DIR, that one folder; else the project around `cwd` and its layers.

    `options` go to every store, after those from the config.
    """

    def __init__(self, dir: str | None = None, cwd: str = ".", options: Sequence[Option] = ()) -> None:
        dir = dir or os.environ.get("FLYTO_MEMORY_DIR")
        self.cwd = cwd
        self.project: Project | None = None if dir else find_project(cwd)
        self.folder = self.project.folder if self.project else os.path.abspath(os.path.expanduser(dir or ""))
        self._options = options
        self._opened: dict[str, FileStore] = {}

    @cached_property
    def config(self) -> Config:
        return load_config(self.folder)

    @property
    def own(self) -> FileStore:
        """The project's own folder, without its layers."""
        return self.open(self.folder, *([self.project.option] if self.project else []))

    @property
    def store(self) -> FileStore:
        """What reads and writes go through: every layer as one store."""
        return self.own

    def layers(self) -> dict[str, FileStore]:
        """Each layer's own store by its name, nearest first."""
        return {"project": self.own}

    def holder(self, name: str) -> FileStore:
        """The nearest layer with a memory of this name, and else the project's own."""
        return next((store for store in self.layers().values() if store.get(name, include_expired=True)), self.own)

    def open(self, folder: str, *options: Option) -> FileStore:
        """A folder's store with that folder's settings. It is opened once, and closed with the workspace."""
        if folder not in self._opened:
            config = self.config if folder == self.folder else load_config(folder)
            self._opened[folder] = FileStore(folder, *options, *_configured(config), *self._options)
        return self._opened[folder]

    def close(self) -> None:
        while self._opened:
            self._opened.popitem()[1].close()


def _configured(config: Config) -> list[Option]:
    # Freshness is on unless its table turns it off.
    sections = dict.fromkeys(["freshness", *config])
    modules = [__import__(f"flyto_memory.config.{section}", fromlist=["KEYS"]) for section in sections]
    return [option for module in modules if hasattr(module, "options") for option in module.options(config)]
