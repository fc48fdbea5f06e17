"""Plans `install` and `uninstall`, for a project or for the user."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from importlib.util import find_spec

from flyto_memory.config.file import same_folder
from flyto_memory.core.errors import ConfigError, missing_extra
from flyto_memory.folder.paths import Folder
from flyto_memory.integrations.install import agents
from flyto_memory.integrations.install.agents import NAME, places
from flyto_memory.integrations.install.claude_memory import ClaudeMemory
from flyto_memory.integrations.install.git_exclude import hiding, is_committed
from flyto_memory.integrations.install.plan import InstallPlan, InstallStep
from flyto_memory.stores.projects import Project, find_project
from flyto_memory.workspace.workspace import Workspace

_TO_FINISH = {
    "claude-code": "start Claude Code again, and accept the project and its MCP server if it asks",
    "codex": "start Codex again and trust the new hooks with /hooks; until then it skips them",
    "gemini": "start Gemini CLI again, and trust the folder if it asks",
    "cursor": "reload Cursor, and turn the flyto-memory server on in its MCP settings",
    "opencode": "start OpenCode again; it gets the memory tools, and has no hooks",
}


def plan_install(agent: str, workspace: Workspace, *, user: bool) -> InstallPlan:
    """Plans an install, writing nothing. Raises ConfigError when a settings file cannot be understood."""
    plan, project = InstallPlan(private=user), None if user else _project(workspace)
    server, hooks = places(agent, project and project.checkout.top)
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

    def program(path: str, private: bool) -> list[str]:
        if private and not is_committed(path):
            return [*_this_program(), *options]
        if options:
            raise ConfigError(f"{path} is committed, so it cannot name a folder; set FLYTO_MEMORY_DIR for the agent")
        if not shutil.which(NAME):
            plan.warnings.append(f"{path} may be shared, so it names {NAME} with no path; put {NAME} on the PATH")
        return [NAME]

    agents.add_server(plan.file(server), agent, program(server, user))
    if hooks:
        agents.add_hooks(plan.file(hooks), agent, program(hooks, user or agent == "claude-code"))
    if project and hooks and agent == "claude-code":
        plan.first += [] if is_committed(hooks) else hiding(hooks)
        ClaudeMemory(plan, workspace, project._replace(folder=workspace.folder)).join()
    if not find_spec("mcp"):
        plan.warnings.append(str(missing_extra("mcp", "the MCP server")))
    plan.notes.append(_TO_FINISH[agent])
    if user and agent == "claude-code":
        plan.notes.append("to share Claude Code's own memory of a project, run this there without --user")
    return plan


def plan_uninstall(agent: str, workspace: Workspace, *, user: bool) -> InstallPlan:
    plan, project = InstallPlan(private=user), None if user else _project(workspace)
    server, hooks = places(agent, project and project.checkout.top)
    agents.remove_server(plan.file(server), agent)
    if hooks:
        agents.remove_hooks(plan.file(hooks), agent)
    if project and agent == "claude-code":
        ClaudeMemory(plan, workspace, project).part()
    return plan


def _project(workspace: Workspace) -> Project:
    project = workspace.project or find_project(workspace.cwd)
    if same_folder(project.checkout.top, "~"):
        raise ConfigError("the home folder is not a project; run this in a project, or add --user")
    return project


def _this_program() -> list[str]:
    """The command that runs us, by full path: an agent started from the desktop lacks the shell's PATH."""
    folders = [os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts")]
    script = shutil.which(NAME, path=os.pathsep.join(folders))
    # -P keeps the project off the import path: a checked-out repository must not supply our code.
    return [script] if script else [sys.executable, "-P", "-m", "flyto_memory"]
