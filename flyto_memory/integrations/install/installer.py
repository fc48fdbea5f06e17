"""Plans `install` and `uninstall`, for a project or for the user, and the update of an earlier install."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig

from flyto_memory.config.file import same_folder
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.folder.paths import Folder
from flyto_memory.integrations.agent_files.settings_file import SettingsFile
from flyto_memory.integrations.install import agents, approvals, opencode
from flyto_memory.integrations.install.agents import NAME, places
from flyto_memory.integrations.install.claude_memory import ClaudeMemory
from flyto_memory.integrations.install.git_exclude import exclude_file, hiding, is_committed, unhiding
from flyto_memory.integrations.install.ledger import Installed, Ledger
from flyto_memory.integrations.install.plan import InstallPlan, InstallStep
from flyto_memory.integrations.mcp_server import sdk_problem
from flyto_memory.stores.projects import Project, find_project
from flyto_memory.workspace.workspace import Workspace

_TO_FINISH = {
    "claude-code": "start Claude Code again, and trust the folder if it asks",
    "codex": "start Codex again, trust the project, and trust the new hooks with /hooks; until then it skips them",
    "gemini": "start Gemini CLI again, and trust the folder if it asks",
    "cursor": "reload Cursor, and turn the flyto-memory server on in its MCP settings",
    "opencode": "start OpenCode again",
}


def plan_install(agent: str, workspace: Workspace, *, user: bool, approve: bool = True) -> InstallPlan:
    """Plans an install, writing nothing. Raises ConfigError when a settings file cannot be understood."""
    project = None if user else _project(workspace)
    top = project.checkout.top if project else None
    plan = InstallPlan(top)
    server, hooks = places(agent, top)
    named = workspace.project is None
    if named:
        Folder(workspace.folder)
    if project and named and not same_folder(project.folder, workspace.folder):
        # A committed file cannot name the folder, so the project's own record does.
        plan.first.append(
            InstallStep(f"link this project to {workspace.folder}", lambda: project.link(workspace.folder))
        )
        if os.path.isdir(project.folder):
            plan.warnings.append(f"the project's earlier memories stay in {project.folder}")
    options = ["--dir", workspace.folder] if user and named else []
    programs = _program(plan, server, user, options), _program(plan, hooks, user or agent == "claude-code", options)
    _add(plan, agent, top, *programs, approve=approve)
    if project and agent == "claude-code":
        ClaudeMemory(
            plan, workspace, project._replace(folder=workspace.folder, linked=None) if named else project
        ).join()
    if problem := sdk_problem():
        plan.warnings.append(problem)
    plan.notes.append(_TO_FINISH[agent])
    if user and agent == "claude-code":
        plan.notes.append("to share Claude Code's own memory of a project, run this there without --user")
    return plan


def plan_update(agent: str, top: str | None, server: list[str], hook: list[str]) -> InstallPlan:
    """Plans what an install lacks of today's. `server` and `hook` are the programs that it names, and they stay."""
    plan, earlier = InstallPlan(top), Ledger(agent).installs.get(top)
    _add(plan, agent, top, server, hook, approve=earlier.approve if earlier else True)
    plan.notes.append(_TO_FINISH[agent])
    return plan


def _add(plan: InstallPlan, agent: str, top: str | None, server: list[str], hook: list[str], *, approve: bool) -> None:
    where, ledger = places(agent, top), Ledger(agent)
    earlier = ledger.installs.get(top)
    is_new = agents.server_command(plan.file(where.server), agent) is None
    # Before we came, a file is the user's. Once an unrecorded install has been, there is no telling.
    candidates = [*where, os.path.dirname(os.path.dirname(where.hooks))] if is_new else []
    found = earlier.found if earlier else [path for path in candidates if os.path.lexists(path)]
    agents.add_server(plan.file(where.server), agent, server)
    if agent == "opencode":
        plan.own_file(where.hooks, opencode.plugin_text(hook))
    else:
        agents.add_hooks(plan.file(where.hooks), agent, hook)
    if top and agent == "claude-code" and not is_committed(where.hooks):
        plan.first += (steps := hiding(where.hooks))
        if is_new and not earlier and not steps:
            found.append(exclude_file(where.hooks))
    ledger.installs[top] = Installed(approve, found)
    _settle(plan, agent, top, ledger, withdrawn=bool(earlier and earlier.approve and not approve))
    if not approve and (others := _approving(agent, top, ledger)):
        whose = ", ".join(other or "--user" for other in others)
        plan.warnings.append(
            f"the tools still run without asking, because {agent} keeps one approval for all projects and another "
            f"install has it ({whose}); run install {agent} --no-approve for that one too"
        )


def plan_uninstall(agent: str, workspace: Workspace, *, user: bool) -> InstallPlan:
    project = None if user else _project(workspace)
    top = project.checkout.top if project else None
    plan, ledger, (server, hooks) = InstallPlan(top), Ledger(agent), places(agent, top)
    found = ledger.installs.pop(top, Installed(False, [])).found
    if top or not agents.is_scoped(plan.file(server), agent):
        agents.remove_server(plan.file(server), agent)
        if agent != "opencode":
            agents.remove_hooks(plan.file(hooks), agent)
    removed = plan.file(server).changed
    if agent == "opencode":
        removed |= plan.own_file(hooks, "")
        if top and removed and os.path.dirname(os.path.dirname(hooks)) not in found:
            plan.last.append(opencode.tidying(hooks))
    _settle(plan, agent, top, ledger, withdrawn=removed or agent == "claude-code")
    # What other installs need is written again, and is no news.
    plan.remarks.clear()
    # OpenCode writes its schema's address into each of its files.
    if removed and list(plan.file(server).get([])) == ["$schema"] and server not in found:
        plan.file(server).remove(["$schema"])
    if project and agent == "claude-code":
        approvals.forget_refusal(plan, project.checkout.top)
        ClaudeMemory(plan, workspace, project).part()
        shared = any(other and find_checkout(other).git == project.checkout.git for other in ledger.installs)
        # Settings that the user has put into the file since are personal too, and stay hidden.
        as_before = plan.file(hooks).changed and (hooks in found or not plan.file(hooks).text)
        if as_before and not shared and exclude_file(hooks) not in found:
            plan.last += unhiding(hooks)
    return plan


def _settle(plan: InstallPlan, agent: str, top: str | None, ledger: Ledger, *, withdrawn: bool) -> None:
    """Makes the approval, and the user's entries that serve projects' installs, agree with the ledger."""
    plan.last += ledger.saving()
    if top and agent in ("codex", "gemini", "opencode") and (reason := _cannot_change(places(agent, None).server)):
        plan.warnings.append(f"the approval, and our other entries in the user's settings, are left alone: {reason}")
        return
    path = approvals.approval_path(agent, top)
    wanted = bool(_approving(agent, top, ledger))
    if agent == "gemini":
        _scoped_entries(plan, agent, needed=any(ledger.installs))
    elif agent == "codex":
        _scoped_entries(plan, agent, needed=wanted and not is_committed(path or ""))
    if wanted and (top in ledger.installs or agent == "codex"):
        approvals.approve(plan, agent, top)
    elif withdrawn and not wanted:
        approvals.withdraw(plan, agent, top)


def _approving(agent: str, top: str | None, ledger: Ledger) -> list[str | None]:
    """The installs that want an approval in the file where the one at `top` would have its own."""
    path = approvals.approval_path(agent, top)
    wanting = (other for other, one in ledger.installs.items() if one.approve)
    return [other for other in wanting if path and approvals.approval_path(agent, other) == path]


def _cannot_change(path: str) -> str:
    """Why the user's settings cannot be edited, if they cannot. That must not stop a project's install."""
    try:
        SettingsFile(path).check()
    except ConfigError as error:
        return str(error)
    return ""


def _scoped_entries(plan: InstallPlan, agent: str, *, needed: bool) -> None:
    """Adds or removes the entries that `hooks.scope` describes. An install for the user makes them needless."""
    path = places(agent, None).server
    file = plan.file(path)
    is_scoped = agents.is_scoped(file, agent)
    if needed and (is_scoped or agents.server_command(file, agent) is None):
        program, before = _program(plan, path, True, []), file.text
        agents.add_server(file, agent, program, scoped=True)
        if agent == "gemini":
            agents.add_hooks(file, agent, program, scoped=True)
            if file.text != before:
                plan.remarks[path] = "to serve the subfolders of projects that have an install"
    elif is_scoped:
        agents.remove_server(file, agent)
        if agent == "gemini":
            agents.remove_hooks(file, agent)


def _project(workspace: Workspace) -> Project:
    # A submodule may use its parent's memories, and an agent that starts in it reads the submodule's settings.
    project = (workspace.project or find_project(workspace.cwd))._replace(checkout=find_checkout(workspace.cwd))
    if same_folder(project.checkout.top, "~"):
        raise ConfigError("the home folder is not a project; run this in a project, or add --user")
    return project


def _program(plan: InstallPlan, path: str, private: bool, options: list[str]) -> list[str]:
    """The words that start us, for the file at `path`."""
    if private and not is_committed(path):
        return [*_this_program(), *options]
    if options:
        raise ConfigError(f"{path} is committed, so it cannot name a folder; set FLYTO_MEMORY_DIR for the agent")
    if not shutil.which(NAME):
        plan.warnings.append(f"{path} may be shared, so it names {NAME} with no path; put {NAME} on the PATH")
    return [NAME]


def _this_program() -> list[str]:
    """The command that runs us, by full path: an agent started from the desktop lacks the shell's PATH."""
    folders = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")]
    script = shutil.which(NAME, path=os.pathsep.join(folders))
    # -P keeps the project off the import path: a checked-out repository must not supply our code.
    return [script] if script else [sys.executable, "-P", "-m", "flyto_memory"]
