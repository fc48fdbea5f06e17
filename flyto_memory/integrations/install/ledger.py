"""What the home remembers of an agent's installs, for the choices and shared entries that its own files cannot show."""

from __future__ import annotations

import os
from typing import NamedTuple

from flyto_memory.folder.paths import flyto_home, make_home
from flyto_memory.folder.state import read_json, write_json
from flyto_memory.integrations.install.plan import InstallStep


class Installed(NamedTuple):
    """One install. `found` lists the files and folders that were there before it, which an uninstall leaves."""

    approve: bool
    found: list[str]


class Ledger:
    """An agent's installs by work tree, with None for the user's. Release 0.1.0 recorded none."""

    def __init__(self, agent: str) -> None:
        self._path = flyto_home("installs", f"{agent}.json")
        held = read_json(self._path).get("installs")
        self.installs: dict[str | None, Installed] = {
            top or None: Installed(bool(entry.get("approve")), entry["found"])
            for top, entry in (held.items() if isinstance(held, dict) else ())
            if isinstance(entry, dict) and isinstance(entry.get("found"), list) and (not top or os.path.isdir(top))
        }
        self._loaded = dict(self.installs)

    def saving(self) -> list[InstallStep]:
        def run() -> None:
            make_home()
            write_json(self._path, {"installs": {top or "": one._asdict() for top, one in self.installs.items()}})

        return [InstallStep("", run)] if self.installs != self._loaded else []
