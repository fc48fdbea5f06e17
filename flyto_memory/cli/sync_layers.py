"""Which layers a sync command works on, and how it reports each one's result."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from flyto_memory.cli.output import complain, line, say
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import ConfigError
from flyto_memory.sync.engine.replica import some
from flyto_memory.sync.privacy import PRIVATE
from flyto_memory.sync.result import SyncResult
from flyto_memory.workspace.sync import BackgroundDriver, synced_layers

_MOST_SHOWN = 10


def chosen_layers(session: Session, layer: str | None) -> dict[str, BackgroundDriver]:
    workspace = session.workspace
    drivers = synced_layers(workspace)
    if layer is not None:
        workspace.layer(layer)
        drivers = {name: driver for name, driver in drivers.items() if name == layer}
    if not drivers:
        what, option = (f"the {layer} layer", f" --layer {layer}") if layer else (workspace.folder, "")
        raise ConfigError(f"{what} has no remote; run flyto-memory sync init URL{option}")
    return drivers


def result_to_json(layer: str, result: SyncResult) -> dict[str, Any]:
    return {"layer": layer, **asdict(result)}


def say_result(result: SyncResult, label: str = "", *, folder: str | os.PathLike[str] | None = None) -> None:
    """What came in, what went out, and what was held back. With the `folder`, it tells which were removals."""

    def marked(paths: Sequence[str]) -> list[str]:
        return [
            f"{path} (removed)" if folder and not os.path.lexists(os.path.join(folder, path)) else path
            for path in paths
        ]

    def tell(verb: str, paths: Sequence[str]) -> None:
        if paths:
            say(line(f"{label}{verb} {len(paths):,}: {some(paths, _MOST_SHOWN)}"))

    tell("Pulled", marked(result.pulled))
    tell("Pushed", marked(result.pushed))
    if not (result.pulled or result.pushed):
        say(f"{label}Nothing came in or went out")
    tell("Kept private", [path for path in result.held if result.reasons.get(path) == PRIVATE])
    others = [path for path in result.held if result.reasons.get(path) != PRIVATE]
    tell("Held back", others)
    for path in others[:_MOST_SHOWN]:
        complain("warning", f"{label}{path}: {result.reasons.get(path)}")
    tell("Conflicts", result.conflicts)
    if result.conflicts:
        complain("note", "both versions are kept; see flyto-memory sync conflicts")
