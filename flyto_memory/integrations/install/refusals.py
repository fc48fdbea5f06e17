"""Reads an agent's own settings for the reasons why it would skip our hooks or our server."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import Checkout
from flyto_memory.integrations.agent_files.claude_settings import setting, settings_of
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.install.agents import NAME, hook_keys, places, server_keys
from flyto_memory.integrations.install.approvals import TOOLS

_NO_TOOLS = "so it has no memory tools"
_NO_HOOKS = "so it is shown no memories"


def refusals(agent: str, top: str | None, checkout: Checkout) -> Iterator[tuple[str, str]]:
    """The file and the message for each, for the install at `top` as it works in `checkout`."""
    server = places(agent, top).server
    if _value(server, *server_keys(agent), "enabled") is False:
        yield server, f"our MCP server is turned off for the agent, {_NO_TOOLS}; remove its enabled setting"
    if check := {"claude-code": _claude, "codex": _codex, "gemini": _gemini}.get(agent):
        yield from check(top, checkout)


def _value(path: str, *keys: str) -> Any:
    with contextlib.suppress(ConfigError):
        return SettingsFile(path).get(keys)
    return None


def _list(path: str, *keys: str) -> list[Any]:
    return value if isinstance(value := _value(path, *keys), list) else []


def _table(path: str, *keys: str) -> dict[str, Any]:
    return value if isinstance(value := _value(path, *keys), dict) else {}


def claude_refusal(checkout: Checkout, *, of_project: bool) -> tuple[str, str] | None:
    """Where Claude Code was told not to use our server, and how to take that back."""
    for path in settings_of(checkout) if of_project else ():
        if NAME in _list(path, "disabledMcpjsonServers"):
            is_local = path == places("claude-code", checkout.top).hooks
            return path, "run flyto-memory install claude-code" if is_local else "take it off disabledMcpjsonServers"
    state = places("claude-code", None).server
    projects = _table(state, "projects")
    for project in (projects.get(PurePath(folder).as_posix()) for folder in (checkout.top, checkout.root)):
        for key in ("disabledMcpServers", "disabledMcpjsonServers")[: 1 + of_project]:
            if isinstance(project, dict) and isinstance(project.get(key), list) and NAME in project[key]:
                return state, "turn it on with /mcp"
    return None


def _claude(top: str | None, checkout: Checkout) -> Iterator[tuple[str, str]]:
    paths = settings_of(checkout)
    if setting("disableAllHooks", *paths) is True:
        yield places("claude-code", top).hooks, f"Claude Code's disableAllHooks is on, {_NO_HOOKS}"
    if refusal := claude_refusal(checkout, of_project=top is not None):
        yield refusal[0], f"our MCP server was refused in Claude Code, {_NO_TOOLS}; {refusal[1]}"
    for path in paths:
        rules = [f"{rule}__*" if rule == f"mcp__{NAME}" else str(rule) for rule in _list(path, "permissions", "deny")]
        if all(any(fnmatchcase(f"mcp__{NAME}__{tool}", rule) for rule in rules) for tool in TOOLS):
            yield path, f"permissions.deny covers our MCP server, {_NO_TOOLS}"


def _codex(top: str | None, checkout: Checkout) -> Iterator[tuple[str, str]]:
    config, hooks = places("codex", None).server, places("codex", top).hooks
    projects = {os.path.normcase(os.path.realpath(path)): one for path, one in _table(config, "projects").items()}
    known = (projects.get(os.path.normcase(folder)) for folder in (checkout.top, checkout.root))
    if top and next((one.get("trust_level") for one in known if isinstance(one, dict)), None) != "trusted":
        yield (
            config,
            "this project is not trusted in Codex, so it skips our hooks and tools; start it here and trust it",
        )
    if _value(config, "features", "hooks") is False:
        yield config, f"Codex's features.hooks is off, {_NO_HOOKS}"
    states = {}
    for key, state in _table(config, "hooks", "state").items():
        path, *position = key.rsplit(":", 3)
        # From a linked work tree, trust in the main checkout's file counts too.
        if os.path.realpath(path) in map(os.path.realpath, (hooks, places("codex", top and checkout.root).hooks)):
            states[tuple(position)] = state if isinstance(state, dict) else {}
    skipped = []
    for _, event, group, _, handler in hook_keys(SettingsFile(hooks), "codex"):
        state = states.get((re.sub("(?<=.)(?=[A-Z])", "_", str(event)).lower(), str(group), str(handler)), {})
        if not state.get("trusted_hash") or state.get("enabled") is False:
            skipped.append(str(event))
    if skipped:
        yield hooks, f"Codex skips our untrusted hooks for {', '.join(skipped)}; start it and trust them with /hooks"


def _gemini(top: str | None, checkout: Checkout) -> Iterator[tuple[str, str]]:
    user = places("gemini", None).server
    for path in dict.fromkeys([places("gemini", checkout.top).server, user]):
        if _value(path, "hooksConfig", "enabled") is False or NAME in _list(path, "hooksConfig", "disabled"):
            yield path, f"Gemini CLI's hooksConfig turns our hooks off, {_NO_HOOKS}"
        if NAME in _list(path, "mcp", "excluded") or NAME not in (_list(path, "mcp", "allowed") or [NAME]):
            yield path, f"our MCP server is refused by Gemini CLI's mcp.allowed or mcp.excluded, {_NO_TOOLS}"
    switches = os.path.join(os.path.dirname(user), "mcp-server-enablement.json")
    if _value(switches, NAME, "enabled") is False:
        yield switches, f"our MCP server is turned off in Gemini CLI, {_NO_TOOLS}; run gemini mcp enable {NAME}"
    if not top or _value(user, "security", "folderTrust", "enabled") is False:
        return
    rules = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or os.path.join(
        os.path.dirname(user), "trustedFolders.json"
    )
    levels = [
        level
        for folder, level in sorted(_table(rules).items(), key=lambda rule: -len(rule[0]))
        if PurePath(top).is_relative_to(
            os.path.realpath(os.path.dirname(folder) if level == "TRUST_PARENT" else folder)
        )
    ]
    if (
        levels[:1] not in (["TRUST_FOLDER"], ["TRUST_PARENT"])
        and os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true"
    ):
        yield (
            rules,
            "this folder is not trusted in Gemini CLI, so it skips our hooks and tools; start it here and trust it",
        )
