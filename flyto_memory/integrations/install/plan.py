"""What an install or uninstall will do, worked out in full before anything is written."""

from __future__ import annotations

import difflib
import os
from collections.abc import Callable
from typing import NamedTuple

from flyto_memory.core.secrets.scan import mask
from flyto_memory.integrations.agent_files.settings_file import SettingsFile


class InstallStep(NamedTuple):
    """One thing to do. `words` completes "Would ...", and is empty for book-keeping that the user is not told of."""

    words: str
    run: Callable[[], object]
    diff: str = ""


class InstallPlan:
    """The steps to take. `first` runs before the settings change, so a failure there leaves the agent as it was."""

    def __init__(self, *, private: bool) -> None:
        self.first: list[InstallStep] = []
        self.last: list[InstallStep] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._mode = 0o600 if private else None
        self._files: dict[str, SettingsFile] = {}

    def file(self, path: str) -> SettingsFile:
        if path not in self._files:
            self._files[path] = SettingsFile(path)
        return self._files[path]

    def steps(self) -> list[InstallStep]:
        changed = [file for file in self._files.values() if file.changed]
        for file in changed:
            file.check()
        return [*self.first, *map(self._writing, changed), *self.last]

    def _writing(self, file: SettingsFile) -> InstallStep:
        verb = "create" if not os.path.lexists(file.path) else "update" if file.text else "remove"
        # The lines around a change may hold another server's key.
        lines = difflib.unified_diff(file.original.splitlines(), file.text.splitlines(), n=0, lineterm="")
        diff = mask("\n".join(line for line in list(lines)[2:] if not line.startswith("@@")))
        return InstallStep(f"{verb} {file.path}", lambda: file.write(self._mode), diff)
