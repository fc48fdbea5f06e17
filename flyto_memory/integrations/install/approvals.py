"""Lets an agent run our five tools without asking. That goes only into personal settings that git does not track."""

from __future__ import annotations

import json
import os
from fnmatch import fnmatchcase
from typing import Any

from flyto_memory.agent.tool_specs import SPECS
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.install.agents import NAME, places, server_keys
from flyto_memory.integrations.install.git_exclude import is_committed
from flyto_memory.integrations.install.plan import WRITTEN_BY, InstallPlan

TOOLS = [spec.name for spec in SPECS]
_CLAUDE_RULES = [f"mcp__{NAME}__{tool}" for tool in TOOLS]
_GEMINI_POLICY = f"""\
# {WRITTEN_BY} install gemini, which replaces this file.
[[rule]]
mcpName = "{NAME}"
toolName = {json.dumps(TOOLS)}
decision = "allow"
priority = 100
"""


def approval_path(agent: str, top: str | None) -> str | None:
    """The file for an install's approval. Only Claude Code has a personal one for each project."""
    if agent == "claude-code":
        return places(agent, top).hooks
    server = places(agent, None).server
    if agent == "gemini":
        return os.path.join(os.path.dirname(server), "policies", f"{NAME}.toml")
    return None if agent == "cursor" else server


def approve(plan: InstallPlan, agent: str, top: str | None) -> None:
    if not (path := approval_path(agent, top)):
        return
    if agent == "opencode" and top and _opencode_asks(plan.file(theirs := places(agent, top).server)):
        plan.warnings.append(
            f"the permission rules in {theirs} outrank yours, so OpenCode may ask before it uses our tools; that file "
            f'may be committed, so it is for you to end its rules with "{NAME}_*": "allow"'
        )
    if is_committed(path):
        plan.warnings.append(f"{path} is committed, so it gets no approval; the agent may ask before it uses our tools")
        return
    if agent == "gemini":
        changed = plan.own_file(path, _GEMINI_POLICY)
    else:
        file = plan.file(path)
        before = file.text
        _approve_in(file, agent, top)
        changed = file.text != before
    if changed:
        plan.remarks[path] = f"to run {', '.join(TOOLS)} without asking (--no-approve leaves this out)"


def _approve_in(file: SettingsFile, agent: str, top: str | None) -> None:
    if agent == "claude-code":
        for rule in _CLAUDE_RULES:
            _add(file, ["permissions", "allow"], rule)
        if top:
            _add(file, ["enabledMcpjsonServers"], NAME)
            _discard(file, ["disabledMcpjsonServers"], NAME)
        return
    if agent == "opencode":
        # It asks only when the user has set rules that make it.
        if isinstance(file.get(["permission"]), str) and _opencode_asks(file):
            file.set(["permission"], _opencode_rules(file))
        if not isinstance(file.get(["permission"]), dict):
            return
    for keys, value in _settings(agent):
        if file.get(keys) is None:
            file.set(keys, value)


def _opencode_rules(file: SettingsFile) -> dict[str, Any]:
    """The file's rules by pattern. One word in their place is the rule for every tool."""
    rules = file.get(["permission"])
    return {"*": rules} if isinstance(rules, str) else rules if isinstance(rules, dict) else {}


def _opencode_asks(file: SettingsFile) -> bool:
    """Whether the file's rules keep one of our tools from running unasked. The last rule that matches counts."""
    rules = list(_opencode_rules(file).items())[::-1]
    return any(
        next((action for pattern, action in rules if fnmatchcase(f"{NAME}_{tool}", pattern)), "allow") != "allow"
        for tool in TOOLS
    )


def withdraw(plan: InstallPlan, agent: str, top: str | None) -> None:
    if not (path := approval_path(agent, top)):
        return
    if agent == "gemini":
        plan.own_file(path, "")
        return
    file = plan.file(path)
    if agent == "claude-code":
        for rule in _CLAUDE_RULES:
            _discard(file, ["permissions", "allow"], rule)
        _discard(file, ["enabledMcpjsonServers"], NAME)
    elif agent == "codex" or isinstance(file.get(["permission"]), dict):
        for keys, value in _settings(agent):
            if file.get(keys) == value:
                file.remove(keys)


def forget_refusal(plan: InstallPlan, top: str) -> None:
    """Takes our server off the list of those that Claude Code was told not to use in this project."""
    _discard(plan.file(places("claude-code", top).hooks), ["disabledMcpjsonServers"], NAME)


def _settings(agent: str) -> list[tuple[list[str], Any]]:
    if agent == "codex":
        return [([*server_keys(agent), "tools", tool], {"approval_mode": "approve"}) for tool in TOOLS]
    return [(["permission", f"{NAME}_{tool}"], "allow") for tool in TOOLS]


def _add(file: SettingsFile, keys: list[str], item: str) -> None:
    if item not in (items := file.get(keys, list) or []):
        file.set([*keys, len(items)], item)


def _discard(file: SettingsFile, keys: list[str], item: str) -> None:
    while item in (items := file.get(keys, list) or []):
        file.remove([*keys, items.index(item)])
