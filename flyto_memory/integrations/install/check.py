"""Checks, for `doctor`, the agents that are installed and what their hooks have logged. It only reads."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec

from flyto_memory.config.file import same_folder
from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import ConfigError, missing_extra
from flyto_memory.folder.checkout import Checkout, find_checkout
from flyto_memory.integrations.agent_files import claude_settings
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.dialects import DIALECTS
from flyto_memory.integrations.install.agents import AGENTS, NAME, hook_commands, places, server_command
from flyto_memory.stores.file.health import Problem
from flyto_memory.workspace.background import failures
from flyto_memory.workspace.workspace import Workspace

_MOST_FAILURES = 10


def problems(workspace: Workspace) -> list[Problem]:
    checkout = find_checkout(workspace.cwd)
    tops = [None] if same_folder(checkout.top, "~") else [checkout.top, None]
    found: list[Problem] = []
    for agent in AGENTS:
        installs = [_Install(agent, top) for top in tops]
        found += [problem for install in installs for problem in install.problems()]
        hooked = [install for install in installs if install.hooks]
        # An agent runs two equal commands once.
        if len(hooked) == 2 and hooked[0].hooks != hooked[1].hooks:
            advice = f"run flyto-memory uninstall {agent}, with or without --user"
            found.append(_problem(hooked[0].hooks_path, f"the user's hooks run here too, so context repeats; {advice}"))
        if agent == "claude-code" and hooked:
            found += _claude(workspace, checkout, hooked[0])
    return [*dict.fromkeys(found), *_failures()]


def _problem(path: str, message: str, *, error: bool = False) -> Problem:
    return Problem("install", path, message, error)


class _Install:
    """What one agent's files hold of ours, for a project or for the user."""

    def __init__(self, agent: str, top: str | None) -> None:
        self.agent, self.top = agent, top
        self.server_path, hooks_path = places(agent, top)
        self.hooks_path = hooks_path or ""
        self.server: list[str] | None = None
        self.hooks: dict[str, list[str]] = {}
        self._unreadable: list[Problem] = []
        with self._reading(self.server_path):
            self.server = server_command(SettingsFile(self.server_path), agent)
        if hooks_path:
            with self._reading(hooks_path):
                self.hooks = hook_commands(SettingsFile(hooks_path), agent)

    @contextlib.contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            # A broken file that never named us is not ours to report.
            if _mentions_us(path):
                self._unreadable.append(_problem(path, str(error).removeprefix(f"{path}: "), error=True))

    def problems(self) -> Iterator[Problem]:
        yield from self._unreadable
        if self._unreadable or (self.server is None and not self.hooks):
            return
        again = f"run flyto-memory install {self.agent}{'' if self.top else ' --user'}"
        if self.server is None:
            yield _problem(self.server_path, f"the MCP server is missing, so the agent has no memory tools; {again}")
        elif not find_spec("mcp"):
            yield _problem(self.server_path, str(missing_extra("mcp", "the MCP server")), error=True)
        events = DIALECTS[self.agent].events if self.hooks_path else ()
        if missing := [event for event in events if event not in self.hooks]:
            yield _problem(self.hooks_path, f"there is no hook for {', '.join(missing)}; {again}")
        commands = [(self.server_path, self.server), *((self.hooks_path, words) for words in self.hooks.values())]
        for path, words in commands:
            if words and not shutil.which(words[0]):
                if words[0] == NAME:
                    yield _problem(path, f"{NAME} is not on this shell's PATH; the agent needs it on its own")
                else:
                    yield _problem(path, f"{words[0]} cannot be run; {again}", error=True)


def _mentions_us(path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return NAME in decode(file.read())[0].replace("_", "-")
    return False


def _claude(workspace: Workspace, checkout: Checkout, install: _Install) -> Iterator[Problem]:
    if claude_settings.setting("disableAllHooks", *claude_settings.settings_paths(checkout.top)) is True:
        yield _problem(install.hooks_path, "Claude Code's disableAllHooks is on, so it is shown no memories")
    theirs = claude_settings.memory_folder(checkout)
    if install.top and workspace.project and not same_folder(theirs, workspace.folder):
        advice = "run flyto-memory install claude-code to make them one"
        yield _problem(install.hooks_path, f"Claude Code remembers in {theirs}, not in {workspace.folder}; {advice}")


def _failures() -> Iterator[Problem]:
    recent = failures.recent()
    counts = Counter((failure.where, failure.reason) for failure in recent)
    last = {(failure.where, failure.reason): failure for failure in recent}
    for failure in sorted(last.values())[-_MOST_FAILURES:]:
        count = counts[failure.where, failure.reason]
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failure.time))
        times = f"{count} times, last at {when}" if count > 1 else f"at {when}"
        yield Problem("failure", failures.log_path(), f"{failure.where} failed {times}: {failure.reason}")
