"""Finds the memory of a Hermes profile, from its home and its working directory."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

from flyto_memory.config.file import same_folder
from flyto_memory.folder.state import read_json, write_json
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.layers.stack import SHARED
from flyto_memory.stores.layers.store import LayeredStore
from flyto_memory.workspace.workspace import Workspace


class HomeMemory:
    """The folders of one Hermes home. FLYTO_MEMORY_DIR overrides them.

    The usual home works on the project's memory, like any other agent. Any other profile writes to a folder in its
    own home, and in a git checkout it also reads the project's.
    """

    def __init__(self, home: Path) -> None:
        self._home, self._record = home, home / "flyto-memory.json"
        self.workspace = self._project = Workspace(cwd=_working_directory())
        if self._project.project and not same_folder(str(home), str(_usual_home())):
            self.workspace = Workspace(str(home / "flyto-memory"))

    @cached_property
    def store(self) -> OwnStore:
        project = self._project.project
        if self.workspace is not self._project and project and project.checkout.git and not self._project.why_off:
            return LayeredStore(self.workspace.own, team=self._project.own)
        return self.workspace.store

    def folders(self) -> list[str]:
        noted = read_json(self._record).get("folders")
        known = [folder for folder in noted if isinstance(folder, str)] if isinstance(noted, list) else []
        own = (folder for layer, folder in self.workspace.folders.items() if layer not in SHARED)
        home = self._home.resolve()
        return sorted(folder for folder in {*known, *own} if not Path(folder).resolve().is_relative_to(home))

    def note_folders(self) -> None:
        """A backup starts in any directory, and must find the folder of each project that Hermes has worked in."""
        if (folders := self.folders()) != read_json(self._record).get("folders", []):
            write_json(self._record, {"folders": folders})

    def close(self) -> None:
        self.workspace.close()
        self._project.close()


def _usual_home() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def find_home(given: str | None = None) -> Path:
    """Hermes' own answer comes before the environment's, since one gateway can serve several profiles."""
    if not given and (constants := sys.modules.get("hermes_constants")):
        given = constants.get_hermes_home()
    return Path(given or os.environ.get("HERMES_HOME", "").strip() or _usual_home()).expanduser().absolute()


def _working_directory() -> str:
    """Where the agent works, which in a gateway or an editor is not where the process started."""
    try:
        chosen = str(import_module("agent.runtime_cwd").resolve_agent_cwd())
    except ImportError:
        chosen = os.path.expanduser(os.environ.get("TERMINAL_CWD", "").strip())
    return os.path.abspath(chosen if os.path.isdir(chosen) else ".")
