"""The `layers` and `promote` commands."""

from __future__ import annotations

import os

import click

from flyto_memory.cli.output import complain, line, say, say_json, say_receipt, say_table, where
from flyto_memory.cli.parameters import json_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import ConfigError
from flyto_memory.stores.layers.stack import LAYERS, SHARED
from flyto_memory.workspace import layers
from flyto_memory.workspace.edit import require
from flyto_memory.workspace.workspace import Workspace

_here_option = click.option("--here", is_flag=True, help="For this project only.")


def _project(session: Session) -> Workspace:
    if session.workspace.project is None:
        raise ConfigError("--dir and FLYTO_MEMORY_DIR mean one folder, with no layers; leave them out")
    return session.workspace


@click.group("layers", invoke_without_command=True)
@json_option
@click.pass_context
def layers_command(ctx: click.Context, as_json: bool) -> None:
    """List, add or remove the layers: project, user, team and org."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_command, as_json=as_json)


@layers_command.command("list")
@json_option
@click.pass_obj
def list_command(session: Session, as_json: bool) -> None:
    """List the layers, nearest first."""
    facts = layers.describe(session.existing())
    if as_json:
        say_json(facts)
    else:
        say_table((each["name"], layers.summary(each), each["folder"], each["remote"] or "") for each in facts)


@layers_command.command("add")
@click.argument("name", type=click.Choice(SHARED, case_sensitive=False))
@click.argument("url", required=False)
@click.option("--branch", help="The remote's branch.")
@click.option("--folder", type=click.Path(file_okay=False), help="Keep it here. With no URL, read it in place.")
@click.option("--read-only", is_flag=True, help="Take its changes, and never make any.")
@_here_option
@click.pass_obj
def add_command(
    session: Session, name: str, url: str | None, branch: str | None, folder: str | None, read_only: bool, here: bool
) -> None:
    """Add a team's or an organisation's memories to every project, and keep them in sync with URL."""
    if not (url or folder) or (branch and not url):
        raise click.UsageError("give the layer's URL, or a --folder that something else keeps up to date")
    workspace = _project(session)
    folder, result = layers.add(workspace, name, url=url, branch=branch, folder=folder, read_only=read_only, here=here)
    session.close()
    del session.workspace
    added = next((each for each in layers.describe(session.workspace) if each["folder"] == folder), None)
    say(line(f"Added the {name} layer in {folder}" + (f": {layers.summary(added)}" if added else "")))
    if added is None:
        complain("note", f"this project has its own setting for the {name} layer; add --here to change that too")
    if result and result.conflicts:
        complain("warning", f"it has sync conflicts; flyto-memory sync conflicts --layer {name} lists them")


@layers_command.command("remove")
@click.argument("name", type=click.Choice(SHARED, case_sensitive=False))
@_here_option
@click.pass_obj
def remove_command(session: Session, name: str, here: bool) -> None:
    """Stop using a layer. Its files stay."""
    folder = layers.remove(_project(session), name, here=here)
    say(line(f"Removed the {name} layer" + (f"; its files stay in {folder}" if os.path.isdir(folder) else "")))


@click.command("promote")
@name_argument()
@click.option("--to", required=True, type=click.Choice(LAYERS[1:], case_sensitive=False), help="The farther layer.")
@click.option("--replace", is_flag=True, help="Overwrite a memory of the same name there.")
@click.pass_obj
def promote_command(session: Session, name: str, to: str, replace: bool) -> None:
    """Move a memory up to the user, team or org layer."""
    workspace = _project(session)
    require(workspace, name)
    receipt = workspace.layered.promote(name, to=to, replace=replace)
    say_receipt(f"Promoted {where(receipt.entry, to)}" + (" and pushed it" if receipt.pushed else ""), receipt)
