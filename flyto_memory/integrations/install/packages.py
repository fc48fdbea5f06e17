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
from flyto_memory.integrations.mcp_server import CUES_PROMPT, CUES_PURPOSE

_ABOUT = {
    "name": NAME,
    "version": __version__,
    "description": "Long-term memory, kept as markdown files. Needs the flyto-memory command on the PATH.",
}
_CUES = (
    f"Run `{NAME} tidy --cues --no-model`. It prints the memories that have no cues, and how to write them with the "
    "memory_edit tool. Do that, and run it again until it prints no new ones."
)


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
        f"{codex}/.codex-plugin/plugin.json": {**_ABOUT, "mcpServers": "./.mcp.json", "skills": "./skills/"},
        f"{codex}/.mcp.json": _servers("codex"),
        f"{codex}/hooks/hooks.json": _hooks("codex"),
        "gemini-extension.json": {**_ABOUT, **_servers("gemini")},
        "hooks/hooks.json": _hooks("gemini"),
    }
    cues = f"description: {CUES_PURPOSE}\n---\n{_CUES}\n"
    texts = {
        **{path: json.dumps(value, indent=2) + "\n" for path, value in values.items()},
        f"{claude}/commands/{CUES_PROMPT}.md": f"---\n{cues}",
        f"{codex}/skills/{CUES_PROMPT}/SKILL.md": f"---\nname: {CUES_PROMPT}\n{cues}",
        f"commands/{CUES_PROMPT}.toml": f"description = {json.dumps(CUES_PURPOSE)}\nprompt = {json.dumps(_CUES)}\n",
    }
    return {path.removeprefix("./"): text for path, text in texts.items()}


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
