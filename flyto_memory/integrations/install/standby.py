"""Decides whether an MCP server that an agent has started should offer nothing."""

from __future__ import annotations

import contextlib
import os

from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.hooks.scope import SCOPE, is_out_of_scope
from flyto_memory.integrations.install.agents import NAME, places, server_command
from flyto_memory.integrations.install.refusals import claude_refusal


def is_idle(cwd: str) -> bool:
    """True outside the projects that a scoped entry is for, and for a plugin's server beside an install's."""
    with contextlib.suppress(ConfigError):
        if is_out_of_scope(cwd):
            return not _shadows_plugin()
        if os.environ.get("CLAUDE_PLUGIN_ROOT"):
            return _claude_has_server(cwd)
    return False


def _shadows_plugin() -> bool:
    """Codex and Gemini CLI start one server of a name, so a scoped entry must stand in for the plugin's."""
    if os.environ[SCOPE].startswith(".gemini"):
        return os.path.isdir(os.path.join(os.path.dirname(places("gemini", None).server), "extensions", NAME))
    plugins = SettingsFile(places("codex", None).server).get(["plugins"], dict) or {}
    ours = (one for name, one in plugins.items() if name.startswith(f"{NAME}@") and isinstance(one, dict))
    return any(one.get("enabled", True) for one in ours)


def _claude_has_server(cwd: str) -> bool:
    """Claude Code drops a plugin's server only when its command is the same as another's, word for word."""
    checkout = find_checkout(cwd)
    for top in (checkout.top, None):
        if server_command(SettingsFile(places("claude-code", top).server), "claude-code"):
            return not claude_refusal(checkout, of_project=top is not None)
    return False
