"""Plans `setup`: an install for each agent on this machine, and one repository for the memories of every project."""

from __future__ import annotations

import os
from functools import partial
from typing import NamedTuple

from flyto_memory.config.edit import update_config
from flyto_memory.config.file import load_config, same_folder
from flyto_memory.folder.programs import find_program
from flyto_memory.integrations.install.agents import AGENTS, places
from flyto_memory.integrations.install.claude_projects import unknown_roots
from flyto_memory.integrations.install.installer import plan_install
from flyto_memory.integrations.install.ledger import Ledger
from flyto_memory.integrations.install.plan import InstallPlan, InstallStep
from flyto_memory.stores.projects import known_projects
from flyto_memory.sync.remote import without_credentials
from flyto_memory.workspace.projects import personal
from flyto_memory.workspace.projects.branches import PREFIX, USER
from flyto_memory.workspace.workspace import Workspace

_PROGRAMS = {"claude-code": ("claude",), "cursor": ("cursor", "cursor-agent")}


class Setup(NamedTuple):
    """`steps` are in order, `agents` has the plan of each that was found, and `roots` the projects to take in."""

    steps: list[InstallStep]
    agents: dict[str, InstallPlan]
    roots: list[str]
    warnings: list[str]


def installed_agents() -> list[str]:
    """The agents that have a program on the PATH or a folder of settings. None is run."""

    def has_settings(agent: str) -> bool:
        server, hooks = places(agent, None)
        return os.path.exists(server) or os.path.isdir(os.path.dirname(hooks if agent == "claude-code" else server))

    return [agent for agent in AGENTS if has_settings(agent) or any(map(find_program, _PROGRAMS.get(agent, (agent,))))]


def plan_setup(workspace: Workspace, url: str | None, *, approve: bool = True) -> Setup:
    """Plans a set-up, writing nothing. Raises for a repository or a settings file that cannot be used."""
    here = workspace.project.checkout if workspace.project else None
    roots = [*(root for root, _ in known_projects()), *unknown_roots()]
    roots += [here.root] if here and here.git and not same_folder(here.root, "~") else []
    setup = Setup([], {}, [root for root in dict.fromkeys(roots) if os.path.isdir(root)], [])
    if url is not None:
        _plan_repository(setup, url)
    for agent in installed_agents():
        earlier = Ledger(agent).installs.get(None)
        plan = plan_install(agent, workspace, user=True, approve=approve and (not earlier or earlier.approve))
        setup.agents[agent] = plan
        setup.steps.extend(step._replace(words=step.words and f"{agent}: {step.words}") for step in plan.steps())
        setup.warnings.extend(plan.warnings)
    if "claude_memory" not in load_config()["projects"]:
        words = "copy what Claude Code writes in its own memory folders, now and later, into each project's"
        run = partial(update_config, "projects", {"claude_memory": True})
        setup.steps.append(InstallStep(words if "claude-code" in setup.agents else "", run))
    return setup


def _plan_repository(setup: Setup, url: str) -> None:
    url, tips = personal.examine(url, setup.roots)
    shown, earlier = without_credentials(url), personal.personal_url()
    words = f"sync your user layer and every project, private memories too, with {shown}"
    words += f", in place of {without_credentials(earlier)}" if earlier else ""

    def run() -> None:
        if USER not in tips:
            personal.start(url)
        personal.choose(url)

    # First, so that a repository which refuses the push leaves the machine as it was.
    setup.steps.append(InstallStep("" if url == earlier else words, run))
    if url != earlier and (others := [name for name in tips if name != USER and not name.startswith(PREFIX)]):
        setup.warnings.append(f"{shown} has other branches, such as {others[0]}; make sure that only you can read it")
