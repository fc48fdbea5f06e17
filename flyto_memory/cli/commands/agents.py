"""The commands for coding agents: `install`, `uninstall`, `hook`, `mcp` and `manifest`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from flyto_memory.cli.output import complain, say, say_json
from flyto_memory.cli.session import Session
from flyto_memory.integrations.install.agents import AGENTS
from flyto_memory.workspace.workspace import Workspace

# An agent waits for `mcp` to start, so each command imports only what it needs.
if TYPE_CHECKING:
    from flyto_memory.integrations.install.plan import InstallPlan


def _installer(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.pass_obj,
        click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing."),
        click.option("--user", is_flag=True, help="For all of your projects, instead of this one."),
        click.argument("agent", type=click.Choice(AGENTS, case_sensitive=False)),
    ):
        command = decorate(command)
    return command


@click.command("install")
@click.option("--no-approve", is_flag=True, help="Do not let the agent run the memory tools without asking.")
@_installer
def install_command(session: Session, agent: str, user: bool, dry_run: bool, no_approve: bool) -> None:
    """Give a coding agent the memory tools and hooks.

    The agent's other settings stay as they are. For a project, Claude Code's own memory and ours become one folder.
    """
    from flyto_memory.integrations.install.installer import plan_install

    plan = plan_install(agent, session.workspace, user=user, approve=not no_approve)
    if not _carry_out(plan, dry_run):
        say(f"Already installed for {agent}; nothing changed")
    elif not dry_run:
        say(f"Installed for {agent}")
        for note in plan.notes:
            complain("note", note)
    session.note_offers()


@click.command("uninstall")
@_installer
def uninstall_command(session: Session, agent: str, user: bool, dry_run: bool) -> None:
    """Take the tools and hooks out of a coding agent. No memory is removed."""
    from flyto_memory.integrations.install.installer import plan_uninstall

    if not _carry_out(plan_uninstall(agent, session.workspace, user=user), dry_run):
        say(f"Not installed for {agent} {'with --user' if user else 'in this project'}; nothing changed")
    elif not dry_run:
        say(f"Uninstalled from {agent}; the memories stay in {session.workspace.folder}")


def _carry_out(plan: InstallPlan, dry_run: bool) -> bool:
    """Runs or previews each step of the plan. Returns whether there was anything to do."""
    steps = plan.steps()
    for step in steps:
        if not dry_run:
            step.run()
        if step.words:
            say(f"Would {step.words}" if dry_run else f"- {step.words}")
        if dry_run and step.diff:
            say(step.diff)
    for warning in dict.fromkeys(plan.warnings):
        complain("warning", warning)
    return any(step.words for step in steps)


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="AGENT", nargs=-1)
@click.pass_obj
def hook_command(session: Session, words: tuple[str, ...]) -> None:
    """Answer an agent's event, read from stdin. It always exits with 0.

    AGENT is claude-code, codex, gemini, opencode or cursor. `install` makes the agent call this.
    """
    from flyto_memory.integrations.hooks.process import run_hook

    run_hook([*(["--dir", session.folder] if session.folder else []), "hook", *words])


@click.command("mcp")
@click.option("--read-only", is_flag=True, help="Offer only the tools that search and read.")
@click.option(
    "--project",
    envvar="CLAUDE_PROJECT_DIR",
    default=".",
    metavar="DIR",
    help="The project to serve, for an agent that starts its servers elsewhere.",
)
@click.pass_obj
def mcp_command(session: Session, read_only: bool, project: str) -> None:
    """Serve the memory tools to an MCP client, over stdio."""
    from flyto_memory.integrations.install.standby import claim_guide, is_idle
    from flyto_memory.integrations.mcp_server import serve

    # With no folder open, Cursor passes its variable on as it was written.
    cwd = "." if project.startswith("${") else os.path.expanduser(project)
    with contextlib.closing(Workspace(session.folder, cwd)) as workspace, claim_guide() as guide:
        serve(workspace, read_only=read_only, idle=is_idle(cwd) or bool(workspace.why_off), guide=guide)


@click.command("manifest")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@click.pass_obj
def manifest_command(session: Session) -> None:
    """Print the tools, types, formats and limits as JSON."""
    from flyto_memory.integrations.manifest import manifest

    say_json(manifest(session.workspace.store))
