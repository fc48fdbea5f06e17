"""The `types` command."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import click

from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain, line, say, say_json, say_receipt, say_table
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Put
from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import GuardRejected, InvalidEntry, NotFound
from flyto_memory.core.names import TYPES, check_portable, free_path
from flyto_memory.core.types.files import edit_type, stays_here, write_type
from flyto_memory.core.types.presets import PRESETS
from flyto_memory.core.types.registry import SCOPES, TypeInfo
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.types import own_types, type_files
from flyto_memory.workspace.workspace import Workspace


def _described(workspace: Workspace) -> list[dict[str, Any]]:
    """Each type, with the nearest layer that defines it. What is wrong with a type's file goes to stderr."""
    layers: dict[str, str] = {}
    for layer, store in workspace.layers().items():
        inner(store).before_use()
        problems: list[str] = []
        for info in own_types(inner(store).backend, problems):
            layers.setdefault(info.name, layer)
        for problem in problems:
            complain("warning", f"in the {layer} layer, {problem}")
    return [{**asdict(info), "layer": layers.get(info.name, "built-in")} for info in workspace.own.types.all()]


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
    types = _described(session.existing())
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
    types = {info["name"]: info for info in _described(workspace)}
    values = types[workspace.own.types.parse(name).name]
    if as_json:
        say_json(values)
        return
    for key, value in values.items():
        for text in value if key == "examples" else [value] * (value != ""):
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
    workspace, blank = session.workspace, TypeInfo(name, scope="org" if layer == "org" else "team")
    name, given = blank.name, {key: value for key, value in fields.items() if value not in (None, ())}
    known = workspace.layer(layer or "project").types.get(name) or workspace.own.types.get(name) or PRESETS.get(name)
    if known is None and not given.get("description", "").strip():
        raise InvalidEntry(f"a new type needs -d DESCRIPTION; the presets are {', '.join(PRESETS)}")
    info = replace(known or blank, **given)
    if layer is None:
        follows_user = info.scope == "private" and "user" in workspace.folders and not _paths(workspace.own, name)
        layer = "user" if follows_user else "project"
    store = workspace.layer(layer)
    inherited = workspace._stack.inherited(layer).get(name)
    if inherited and stays_here(inherited) and not stays_here(info):
        raise GuardRejected(f"the type {name} is {inherited.scope}, and an override cannot widen a scope")
    puts = [_edited(store, path, info) for path in _paths(store, name)]
    verb = "Updated" if puts else "Added"
    if not puts:
        path = free_path(f"{TYPES}{name}{'-type' * (name == 'readme')}.md", inner(store).backend.exists, "-")
        check_portable(path)
        puts = [Put(path, write_type(info), expect="")]
    receipt = inner(store).write(WriteRequest(puts, action="type"))
    say_receipt(f"{verb} the type {name} ({info.scope}) in {store.dir / puts[0].path}", receipt)


def _paths(store: FileStore, name: str) -> list[str]:
    return [path for path, info in type_files(inner(store).backend, []).items() if info.name == name]


def _edited(store: FileStore, path: str, info: TypeInfo) -> Put:
    data = (store.dir / path).read_bytes()
    return Put(path, edit_type(path, data, info), expect=revision_of(data))


@types_command.command("remove")
@click.argument("name")
@layer_option
@click.pass_obj
def remove_command(session: Session, name: str, layer: str | None) -> None:
    """Remove a type's definition from a layer. Its memories stay."""
    workspace, name = session.existing(), TypeInfo(name).name
    holders = [other for other, store in workspace.layers().items() if _paths(store, name)]
    layer = layer or next((other for other in holders if other == "user" and "project" not in holders), "project")
    if layer not in holders:
        advice = f"add --layer {holders[0]}" if holders else "flyto-memory types shows where each comes from"
        raise NotFound(f"the {layer} layer does not define the type {name}; {advice}")
    store = workspace.layer(layer)
    inherited = workspace._stack.inherited(layer).get(name)
    releases = stays_here(store.types.parse(name)) and not (inherited and stays_here(inherited))
    held = [*workspace.store.list(type=name, include_expired=True), *workspace.store.list(type=name, archived=True)]
    if releases and held:
        raise GuardRejected(f"without the type {name}, its memories could be shared; delete or retype them first")
    receipt = inner(store).write(WriteRequest([Put(path, None) for path in _paths(store, name)], action="type"))
    say_receipt(f"Removed the type {name} from the {layer} layer", receipt)
