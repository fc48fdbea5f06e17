"""Decides whether an MCP server that an agent has started should hold back its tools, or its guide."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from flyto_memory.core.errors import ConfigError, LockTimeout
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import flyto_home, make_home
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


@contextlib.contextmanager
def claim_guide() -> Iterator[bool]:
    """Whether this server is the one to give the guide. The claim lasts until the block ends.

    Gemini CLI may start two, for our extension and for an install, and then shows the instructions of both.
    """
    with contextlib.ExitStack() as stack:
        is_first = True
        if os.environ.get("GEMINI_CLI") and _has_gemini_extension():
            try:
                make_home()
                os.makedirs(flyto_home("sessions"), exist_ok=True)
                stack.enter_context(exclusive(flyto_home("sessions", f"guide-{os.getppid()}.lock"), 0))
            except (LockTimeout, OSError) as error:
                is_first = not isinstance(error, LockTimeout)
        yield is_first


def _has_gemini_extension() -> bool:
    return os.path.isdir(os.path.join(os.path.dirname(places("gemini", None).server), "extensions", NAME))


def _shadows_plugin() -> bool:
    """In Codex and Gemini CLI a scoped entry replaces the plugin's server of the same name, so it must stand in."""
    if os.environ[SCOPE].startswith(".gemini"):
        return _has_gemini_extension()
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
