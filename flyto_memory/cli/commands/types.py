"""The `types` command."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from flyto_memory.cli.output import complain, line, say, say_json, say_receipt, say_table
from flyto_memory.cli.parameters import json_option, layer_option
from flyto_memory.cli.session import Session
from flyto_memory.core.types.presets import PRESETS
from flyto_memory.core.types.registry import SCOPES, TypeInfo
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.types import add_type, describe_types, remove_type


@click.group("types", invoke_without_command=True)
@json_option
@click.pass_context
def types_command(ctx: click.Context, as_json: bool) -> None:
    """List, show or add the types that a memory may have."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_command, as_json=as_json)


@types_command.command("list")
@json_option
@click.pass_obj
def list_command(session: Session, as_json: bool) -> None:
    """List the types, with the scope of each and the layer that it comes from."""
    types = describe_types(session.existing(), partial(complain, "warning"))
    if as_json:
        say_json(types)
    else:
        mask = inner(session.workspace.store).mask
        say_table((info["name"], info["scope"], info["layer"], mask(info["description"])) for info in types)


@types_command.command("show")
@click.argument("name")
@json_option
@click.pass_obj
def show_command(session: Session, name: str, as_json: bool) -> None:
    """Print what a model is told about one type."""
    workspace = session.existing()
    types = {info["name"]: info for info in describe_types(workspace, partial(complain, "warning"))}
    values = types[workspace.own.types.parse(name).name]
    if as_json:
        say_json(values)
        return
    for key, value in values.items():
        if value != "":
            for text in value if key == "examples" else [value]:
                say(f"{key.removesuffix('s') + ':':16}{line(str(text))}")


@types_command.command("presets")
@json_option
def presets_command(as_json: bool) -> None:
    """List the ready-made types, which `types add NAME` adopts."""
    if as_json:
        say_json([asdict(info) for info in PRESETS.values()])
    else:
        say_table((info.name, info.description) for info in PRESETS.values())


@types_command.command("add")
@click.argument("name")
@click.option("-d", "--description", help="What a memory of this type holds.")
@click.option("--scope", type=click.Choice(SCOPES, case_sensitive=False), help="private and local are never shared.")
@click.option("--when-to-save", help="When a model should save one.")
@click.option("--how-to-use", help="What a model should do with one.")
@click.option("--body-structure", help="How the body is laid out.")
@click.option("--example", "examples", multiple=True, help="An example; repeat it for more.")
@click.option("--sort-order", type=int, help="Lower comes first.")
@layer_option
@click.pass_obj
def add_command(session: Session, /, name: str, layer: str | None, **fields: Any) -> None:
    """Add a type or a preset, or override one in a layer.

    What you leave out is taken from the type of that name, or else from the preset. It goes to the project, and a
    private type to the user layer.
    """
    given = {key: value for key, value in fields.items() if value not in (None, ())}
    added = add_type(session.workspace, name, layer, **given)
    verb = "Added" if added.is_new else "Updated"
    say_receipt(f"{verb} the type {added.info.name} ({added.info.scope}) in {added.file}", added.receipt)


@types_command.command("remove")
@click.argument("name")
@layer_option
@click.pass_obj
def remove_command(session: Session, name: str, layer: str | None) -> None:
    """Remove a type's definition from a layer. Its memories stay."""
    layer, receipt = remove_type(session.existing(), name, layer)
    say_receipt(f"Removed the type {TypeInfo(name).name} from the {layer} layer", receipt)
