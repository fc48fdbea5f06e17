"""Checks, for `doctor`, the installed agents and what their hooks have logged. It writes nothing."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator

from flyto_memory.config.file import same_folder
from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import Checkout, find_checkout
from flyto_memory.integrations.agent_files import claude_settings
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.dialects import DIALECTS
from flyto_memory.integrations.hooks.traces import last_fired
from flyto_memory.integrations.install.agents import (
    AGENTS,
    NAME,
    hook_commands,
    is_our_program,
    is_scoped,
    places,
    server_command,
)
from flyto_memory.integrations.install.installer import plan_update
from flyto_memory.integrations.install.opencode import plugin_commands
from flyto_memory.integrations.install.plan import InstallPlan
from flyto_memory.integrations.install.refusals import claude_refusal, refusals
from flyto_memory.integrations.mcp_server import sdk_problem
from flyto_memory.stores.file.health import Problem
from flyto_memory.workspace.background import failures
from flyto_memory.workspace.workspace import Workspace

_MOST_FAILURES = 10


def problems(workspace: Workspace) -> list[Problem]:
    checkout = find_checkout(workspace.cwd)
    found: list[Problem] = []
    for install in _installs(checkout):
        found += install.problems(checkout)
        if install.agent == "claude-code" and install.top and install.hooks:
            found += _claude(workspace, checkout, install)
    return [*dict.fromkeys(found), *_failures()]


def updates(workspace: Workspace) -> Iterator[InstallPlan]:
    """A plan for each install here that lacks something of today's. Carry each out before asking for the next."""
    for install in _installs(find_checkout(workspace.cwd)):
        with contextlib.suppress(ConfigError):
            if plan := install.update():
                yield plan


def _installs(checkout: Checkout) -> Iterator[_Install]:
    for agent in AGENTS:
        for top in [None] if same_folder(checkout.top, "~") else [checkout.top, None]:
            yield _Install(agent, top)


def _problem(path: str, message: str, *, error: bool = False) -> Problem:
    return Problem("install", path, message, error)


class _Install:
    """What one agent's files hold of ours, for a project or for the user."""

    def __init__(self, agent: str, top: str | None) -> None:
        self.agent, self.top = agent, top
        self.server_path, self.hooks_path = places(agent, top)
        self.server: list[str] | None = None
        self.hooks: dict[str, list[str]] = {}
        self._unreadable: list[Problem] = []
        with self._reading(self.server_path):
            file = SettingsFile(self.server_path)
            # Such entries are part of the projects' installs, and are checked with them.
            if is_scoped(file, agent):
                return
            self.server = server_command(file, agent)
        with self._reading(self.hooks_path):
            if agent == "opencode":
                self.hooks = plugin_commands(self.hooks_path)
            else:
                self.hooks = hook_commands(SettingsFile(self.hooks_path), agent)

    @contextlib.contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            # A broken file that never named us is not ours to report.
            if _mentions_us(path):
                self._unreadable.append(_problem(path, str(error).removeprefix(f"{path}: "), error=True))

    def update(self) -> InstallPlan | None:
        """The plan that brings it up to date, if it needs one. An install that is partly gone is left to `install`."""
        if self._unreadable or not self.server or "mcp" not in self.server:
            return None
        server = self.server[: len(self.server) - 1 - self.server[::-1].index("mcp")]
        # Release 0.1.0 gave OpenCode the server alone.
        hook = next((words[:-2] for words in self.hooks.values()), server if self.agent == "opencode" else None)
        # A checked-out file may name any program, and that one must not be approved or copied to more events.
        if not (hook and is_our_program(hook) and is_our_program(server)):
            return None
        if self.agent == "claude-code" and claude_refusal(find_checkout(self.top or "."), of_project=bool(self.top)):
            return None
        plan = plan_update(self.agent, self.top, server, hook)
        return plan if any(step.words for step in plan.steps()) else None

    def problems(self, checkout: Checkout) -> Iterator[Problem]:
        yield from self._unreadable
        if self._unreadable or (self.server is None and not self.hooks):
            return
        again = f"run flyto-memory install {self.agent}{'' if self.top else ' --user'}"
        if self.server is None:
            yield _problem(self.server_path, f"the MCP server is missing, so the agent has no memory tools; {again}")
        elif problem := sdk_problem():
            yield _problem(self.server_path, problem, error=True)
        missing = ", ".join(event for event in DIALECTS[self.agent].events if event not in self.hooks)
        try:
            is_old = self.update() is not None
        except ConfigError as error:
            is_old = False
            yield _problem(self.server_path, f"the install cannot be checked: {error}")
        if is_old:
            lack = f": there is no hook for {missing}" if missing else ""
            yield _problem(self.hooks_path, f"the install is out of date{lack}; run flyto-memory doctor --fix")
        elif missing:
            yield _problem(self.hooks_path, f"there is no hook for {missing}; {again}")
        yield from (_problem(*refusal) for refusal in refusals(self.agent, self.top, checkout))
        fired = last_fired(self.agent, self.top and checkout.root)
        advice = f"start {self.agent}{' here' if self.top else ''}, and trust the folder and the hooks if it asks"
        if self.hooks and not fired:
            yield _problem(self.hooks_path, f"our hooks have never fired; {advice}")
        elif self.hooks and self.agent == "codex" and fired < os.path.getmtime(self.hooks_path):
            yield _problem(self.hooks_path, f"our hooks have not fired since this file changed; {advice}")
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
    theirs = claude_settings.memory_folder(checkout)
    if workspace.project and not same_folder(theirs, workspace.folder):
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
