"""The plugin packages in this repository, made from the installers' tables. Run the module at its top to write them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from flyto_memory import __version__
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.integrations.dialects import DIALECTS
from flyto_memory.integrations.install.agents import NAME, hook_entry, server_entry

_ABOUT = {
    "name": NAME,
    "version": __version__,
    "description": "Long-term memory, kept as markdown files. Needs the flyto-memory command on the PATH.",
}


def files() -> dict[str, str]:
    """Each file's text, by its path in the repository. Gemini CLI installs a repository only from its top."""
    claude, codex = "./plugins/claude-code", "./plugins/codex"
    values = {
        ".claude-plugin/marketplace.json": {
            "name": NAME,
            "owner": {"name": NAME},
            "description": _ABOUT["description"],
            "plugins": [{**_ABOUT, "source": claude}],
        },
        f"{claude}/.claude-plugin/plugin.json": _ABOUT,
        f"{claude}/.mcp.json": _servers("claude-code"),
        f"{claude}/hooks/hooks.json": _hooks("claude-code"),
        ".agents/plugins/marketplace.json": {
            "name": NAME,
            "plugins": [{"name": NAME, "source": {"source": "local", "path": codex}}],
        },
        f"{codex}/.codex-plugin/plugin.json": {**_ABOUT, "mcpServers": "./.mcp.json"},
        f"{codex}/.mcp.json": _servers("codex"),
        f"{codex}/hooks/hooks.json": _hooks("codex"),
        "gemini-extension.json": {**_ABOUT, **_servers("gemini")},
        "hooks/hooks.json": _hooks("gemini"),
    }
    return {path.removeprefix("./"): json.dumps(value, indent=2) + "\n" for path, value in values.items()}


def _servers(agent: str) -> dict[str, Any]:
    return {"mcpServers": {NAME: server_entry(agent, [NAME, "mcp"])}}


def _hooks(agent: str) -> dict[str, Any]:
    return {"hooks": {event: [hook_entry(agent, event, f"{NAME} hook {agent}")] for event in DIALECTS[agent].events}}


def write(top: str | os.PathLike[str]) -> None:
    for name, text in files().items():
        path = Path(top, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write(find_checkout(".").top)
