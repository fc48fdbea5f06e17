"""Which folder Claude Code uses for its own memory of a project, going by its settings files."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from flyto_memory.config.file import same_folder
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import Checkout, find_checkout
from flyto_memory.integrations.agent_files.claude_folder import claude_folder, claude_home
from flyto_memory.integrations.agent_files.settings_file import SettingsFile

DIRECTORY = "autoMemoryDirectory"


def settings_paths(top: str) -> tuple[str, str, str]:
    """The local, project and user files. The first to have a key wins."""
    local, project = (os.path.join(top, ".claude", name) for name in ("settings.local.json", "settings.json"))
    return local, project, os.path.join(claude_home(), "settings.json")


def settings_of(checkout: Checkout) -> list[str]:
    """The files that count in a work tree, in that order. A linked one also reads the main checkout's local file."""
    local, *others = settings_paths(checkout.top)
    return list(dict.fromkeys([local, settings_paths(checkout.root)[0], *others]))


def setting(key: str, *paths: str) -> Any:
    for path in paths:
        with contextlib.suppress(ConfigError):
            if (value := SettingsFile(path).get([key])) is not None:
                return value
    return None


def as_folder(value: object) -> str | None:
    """The folder that a setting names. Claude Code ignores a relative one."""
    path = os.path.expanduser(value) if isinstance(value, str) else ""
    return path if os.path.isabs(path) else None


def memory_folder(checkout: Checkout) -> str:
    return as_folder(setting(DIRECTORY, *settings_of(checkout))) or claude_folder(checkout.root)


def loads_memory_md(cwd: str, folder: str) -> bool:
    """Whether Claude Code, started in `cwd`, reads this folder's MEMORY.md by itself."""
    checkout = find_checkout(cwd)
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true"):
        return False
    enabled = setting("autoMemoryEnabled", *settings_of(checkout)) is not False
    return enabled and same_folder(memory_folder(checkout), folder)
