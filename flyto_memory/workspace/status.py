"""Gathers the facts that `status` shows. It touches no network."""

from __future__ import annotations

from collections import Counter
from typing import Any

from flyto_memory.config.file import Config
from flyto_memory.core.errors import ConfigError
from flyto_memory.editor.tidy.plan import is_due
from flyto_memory.stores.inner import inner
from flyto_memory.workspace import capture, layers, sync
from flyto_memory.workspace.background.capture_state import calls_today
from flyto_memory.workspace.workspace import Workspace


def status_facts(workspace: Workspace) -> dict[str, Any]:
    """What the project's folder holds, and how its layers, sync, capture and tidy stand."""
    counts = inner(workspace.own).counts()
    types = Counter(kind or "untyped" for kind in counts.types.elements())
    others = [layer for layer in layers.describe(workspace)[1:] if layer["exists"] or layer["name"] != "user"]
    return {
        "folder": workspace.folder,
        "project": workspace.project and workspace.project.checkout.root,
        "memories": types.total(),
        "types": dict(types.most_common()),
        "expired": counts.expired,
        "archived": counts.archived,
        "layers": [f"{layer['name']}: {layers.summary(layer)} ({layer['folder']})" for layer in others],
        **sync.status_facts(workspace),
        "capture": _capture_calls(workspace.config),
        "tidy_due": is_due(workspace.own),
    }


def _capture_calls(config: Config) -> dict[str, int] | str | None:
    """Today's calls and their limit, or what is wrong with [model], or None when capture is off."""
    try:
        return (
            {"calls_today": calls_today(), "daily_calls": capture.daily_cap(config)} if capture.is_on(config) else None
        )
    except ConfigError as error:
        return str(error)
