"""OpenCode's side of an install: the plugin that stands in for hooks, and what OpenCode adds around our files."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

from flyto_memory.folder.state import read_json
from flyto_memory.integrations.dialects import DIALECTS
from flyto_memory.integrations.install.git_exclude import is_committed
from flyto_memory.integrations.install.plan import InstallStep, read_own

# OpenCode puts these into any folder of its settings, for plugins to import from.
_GENERATED = {".gitignore", "package.json", "package-lock.json", "bun.lock", "node_modules"}


def plugin_text(program: list[str]) -> str:
    dialect = DIALECTS["opencode"]
    events = {event: dialect.matchers.get(event, "") for event in dialect.events}
    text = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
    text = text.replace("const EVENTS = {}", f"const EVENTS = {json.dumps(events)}")
    return text.replace("const COMMAND = []", f"const COMMAND = {json.dumps([*program, 'hook', 'opencode'])}")


def plugin_commands(path: str) -> dict[str, list[str]]:
    """The words that the plugin at `path` runs, for each event that it sends."""
    values = dict(re.findall(r"(?m)^const (COMMAND|EVENTS) = (.*)$", read_own(path)))
    with contextlib.suppress(KeyError, ValueError, TypeError):
        return {event: list(map(str, json.loads(values["COMMAND"]))) for event in json.loads(values["EVENTS"])}
    return {}


def tidying(plugin: str) -> InstallStep:
    """Removes a project's `.opencode` folder, if our plugin was all that it was there for."""
    folder = Path(plugin).parent.parent

    def run() -> None:
        if not folder.is_dir() or folder.is_symlink() or not set(os.listdir(folder)) <= _GENERATED:
            return
        package = read_json(folder / "package.json")
        needs = set(package.pop("dependencies", ()))
        if not (package or needs - {"@opencode-ai/plugin"} or is_committed(str(folder))):
            shutil.rmtree(folder)

    return InstallStep("", run)
