"""Where each agent keeps its MCP servers and hooks, and what our entries there look like."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from flyto_memory.folder.home import OFF
from flyto_memory.integrations.agent_files.claude_settings import settings_paths
from flyto_memory.integrations.agent_files.json_text import Keys
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.dialects import DIALECTS, END
from flyto_memory.integrations.hooks.scope import SCOPE

NAME = "flyto-memory"
AGENTS = tuple(DIALECTS)

_SERVER_TABLES = {"codex": "mcp_servers", "opencode": "mcp"}
_SERVER_EXTRAS: dict[str, dict[str, Any]] = {
    "claude-code": {"type": "stdio", "alwaysLoad": True},
    # Codex gives a server only the variables that it is told to.
    "codex": {"env_vars": ["FLYTO_HOME", "FLYTO_MEMORY_DIR", OFF, "SSH_AUTH_SOCK", "CODEX_HOME"]},
    "cursor": {"type": "stdio"},
    "opencode": {"type": "local"},
}


class Places(NamedTuple):
    """The files for the MCP server and for the hooks, which may be one. OpenCode's hooks are a plugin of ours."""

    server: str
    hooks: str


def places(agent: str, top: str | None) -> Places:
    """The agent's settings files for the work tree `top`, or the user's when `top` is None."""
    home, join = os.path.expanduser("~"), os.path.join
    if agent == "claude-code":
        local, _, user = settings_paths(top or home)
        if top:
            return Places(join(top, ".mcp.json"), local)
        return Places(join(_variable("CLAUDE_CONFIG_DIR", home), ".claude.json"), user)
    if agent == "codex":
        folder = join(top, ".codex") if top else _variable("CODEX_HOME", join(home, ".codex"))
        return Places(join(folder, "config.toml"), join(folder, "hooks.json"))
    if agent == "gemini":
        path = join(top or _variable("GEMINI_CLI_HOME", home), ".gemini", "settings.json")
        return Places(path, path)
    if agent == "cursor":
        return Places(join(top or home, ".cursor", "mcp.json"), join(top or home, ".cursor", "hooks.json"))
    folder = top or join(_variable("XDG_CONFIG_HOME", join(home, ".config")), "opencode")
    path, plugin = join(folder, "opencode.json"), join(folder, ".opencode" if top else "", "plugins", f"{NAME}.js")
    return Places(path + "c" if os.path.exists(path + "c") else path, plugin)


def _variable(name: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(name) or default))


def server_keys(agent: str) -> list[str]:
    return [_SERVER_TABLES.get(agent, "mcpServers"), NAME]


def server_command(file: SettingsFile, agent: str) -> list[str] | None:
    """The words that start our server; None when the file has no entry for it."""
    entry = file.get(server_keys(agent), dict)
    if entry is None:
        return None
    parts = entry.get("command", []), entry.get("args", [])
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]


def is_scoped(file: SettingsFile, agent: str) -> bool:
    """Whether the file's entries serve only the projects that have an install of their own; see `hooks.scope`."""
    return file.get([*server_keys(agent), "env", SCOPE]) is not None


def _set_scope(file: SettingsFile, keys: Keys, agent: str, scoped: bool) -> None:
    """Marks the entry at `keys`, or takes the mark off."""
    variables = file.get([*keys, "env"], dict)
    if scoped:
        name = os.path.relpath(places(agent, ".").server).replace(os.sep, "/")
        if variables is None:
            file.set([*keys, "env"], {SCOPE: name})
        file.set([*keys, "env", SCOPE], name)
    elif variables and SCOPE in variables:
        file.remove([*keys, "env", SCOPE] if len(variables) > 1 else [*keys, "env"])


def _command(agent: str, words: list[str]) -> dict[str, Any]:
    return {"command": words} if agent == "opencode" else {"command": words[0], "args": words[1:]}


def server_entry(agent: str, words: list[str]) -> dict[str, Any]:
    return {**_command(agent, words), **_SERVER_EXTRAS.get(agent, {})}


def add_server(file: SettingsFile, agent: str, program: list[str], *, scoped: bool = False) -> None:
    """Adds our MCP server. An existing entry changes only its program, so `--read-only` and `env` are kept."""
    keys, old = server_keys(agent), server_command(file, agent)
    # Cursor starts a server in the home folder.
    options = ["--project", "${workspaceFolder}"] if agent == "cursor" else []
    if old and "mcp" in old:
        options = old[len(old) - old[::-1].index("mcp") :]
    words = [*program, "mcp", *options]
    if old is None:
        file.set(keys, server_entry(agent, words))
    for key, value in _command(agent, words).items():
        file.set([*keys, key], value)
    if agent == "codex" and OFF not in (passed := file.get([*keys, "env_vars"], list) or []):
        file.set([*keys, "env_vars"], [*passed, OFF])
    _set_scope(file, keys, agent, scoped)


def remove_server(file: SettingsFile, agent: str) -> None:
    file.remove(server_keys(agent))


def hook_commands(file: SettingsFile, agent: str) -> dict[str, list[str]]:
    """The words of our hook for each event that has one."""
    return {event: words for event in DIALECTS[agent].events for _, words in _our_hooks(file, agent, event)}


def hook_keys(file: SettingsFile, agent: str) -> list[Keys]:
    return [keys for event in DIALECTS[agent].events for keys, _ in _our_hooks(file, agent, event)]


def add_hooks(file: SettingsFile, agent: str, program: list[str], *, scoped: bool = False) -> None:
    command = _join([*program, "hook", agent], agent)
    if agent == "cursor" and file.get(["version"]) is None:
        file.set(["version"], 1)
    for event in DIALECTS[agent].events:
        if not any(_our_hooks(file, agent, event)):
            file.set(["hooks", event, len(file.get(["hooks", event]) or ())], hook_entry(agent, event, command))
    for keys in hook_keys(file, agent):
        file.set([*keys, "command"], command)
        _set_scope(file, keys, agent, scoped)


def remove_hooks(file: SettingsFile, agent: str) -> None:
    for event in DIALECTS[agent].events:
        for keys, _ in reversed(list(_our_hooks(file, agent, event))):
            alone_in_group = agent != "cursor" and len(file.get(keys[:-1])) == 1
            file.remove(keys[:-2] if alone_in_group else keys)
    if file.changed and file.get([]) == {"version": 1}:
        file.remove(["version"])


def hook_entry(agent: str, event: str, command: str) -> dict[str, Any]:
    # Codex warns of a longer wait at the end.
    seconds = 3 if agent == "codex" and DIALECTS[agent].events[event] == END else 30
    if agent == "cursor":
        return {"command": command, "timeout": seconds}
    handler = {"type": "command", "command": command, "timeout": seconds}
    if agent == "gemini":
        handler = {"name": NAME, **handler, "timeout": seconds * 1000}
    matcher = DIALECTS[agent].matchers.get(event)
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def _our_hooks(file: SettingsFile, agent: str, event: str) -> Iterator[tuple[Keys, list[str]]]:
    for position, entry in enumerate(file.get(["hooks", event], list) or ()):
        keys: Keys = ["hooks", event, position]
        group = entry.get("hooks") if isinstance(entry, dict) else None
        handlers = [([*keys, "hooks", at], item) for at, item in enumerate(group if isinstance(group, list) else ())]
        for where, handler in [(keys, entry)] if agent == "cursor" else handlers:
            words = _split(handler.get("command")) if isinstance(handler, dict) else []
            if words[-2:] == ["hook", agent] and is_our_program(words[:-2]):
                yield where, words


def is_our_program(words: list[str]) -> bool:
    """Whether `words` start our program directly. A command that wraps it is the user's, and is never changed."""
    if words[-2:-1] == ["--dir"]:
        words = words[:-2]
    if len(words) == 1:
        return os.path.basename(words[0]).lower().removesuffix(".exe") == NAME
    return words[1:] == ["-P", "-m", "flyto_memory"]


def _join(words: list[str], agent: str) -> str:
    # On Windows, Claude Code runs a hook in Git Bash, which expands these even between double quotes.
    if sys.platform != "win32" or (agent == "claude-code" and re.search("[$`]", "".join(words))):
        return shlex.join(word.replace("\\", "/") if sys.platform == "win32" else word for word in words)
    # Forward slashes and double quotes mean the same to cmd, PowerShell and Git Bash.
    line = " ".join(f'"{word}"' if re.search(r"[^\w:/\\.~+-]", word) else word for word in words).replace("\\", "/")
    # Gemini CLI uses PowerShell, to which a line that starts with a quote is a string.
    return f"& {line}" if agent == "gemini" and line.startswith('"') else line


def _split(command: object) -> list[str]:
    if not isinstance(command, str):
        return []
    try:
        return shlex.split(command.removeprefix("& "))
    except ValueError:
        # On Windows, release 0.1.0 left a path with an apostrophe unquoted.
        return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', command)]
