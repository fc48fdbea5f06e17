"""Keeps an install by release 0.1.0 working until it is brought up to date."""

from __future__ import annotations

import contextlib

from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.folder.home import OFF
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.install.agents import places, server_keys
from flyto_memory.integrations.install.ledger import Ledger

_CODEX_CLIENT = "codex-mcp-client"


def needs_earlier_hints(client: str, cwd: str) -> bool:
    """Whether the MCP client is Codex, and the entry that started us in `cwd` is one that 0.1.0 wrote.

    That release wrote no approval: Codex ran its writes unasked because it called none destructive. Any later install
    has said whether to approve, and its choice stands.
    """
    if client != _CODEX_CLIENT:
        return False
    tops = (find_checkout(cwd).top, None)
    if Ledger("codex").installs.keys() & set(tops):
        return False
    with contextlib.suppress(ConfigError):
        for top in tops:
            if entry := SettingsFile(places("codex", top).server).get(server_keys("codex"), dict):
                passed = entry.get("env_vars")
                return isinstance(passed, list) and "FLYTO_MEMORY_DIR" in passed and OFF not in passed
    return False
