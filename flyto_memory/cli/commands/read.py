"""The commands that list and show memories."""

from __future__ import annotations

from typing import Any

import click

from flyto_memory.cli.output import day_of, line, say, say_json, say_table
from flyto_memory.cli.parameters import filter_options, json_option, layer_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import Entry, entry_to_json
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.edit import located


def _values(session: Session, layer: str, entry: Entry) -> dict[str, Any]:
    """A memory as JSON values, with its layer. The one folder of `--dir` has no layer to name."""
    return {**entry_to_json(entry), **({"layer": layer} if session.workspace.project else {})}


@click.command("list")
@filter_options
@click.option("--archived", is_flag=True, help="List the archive instead.")
@click.option("--expired", "include_expired", is_flag=True, help="Include expired memories.")
@layer_option
@json_option
@click.pass_obj
def list_command(session: Session, /, as_json: bool, layer: str | None, **filters: Any) -> None:
    """List the memories, newest first."""
    workspace = session.existing()
    if layer:
        listed = [(layer, entry) for entry in workspace.layer(layer).list(**filters)]
    else:
        listed = inner(workspace.layered).listed(**filters)
    if as_json:
        rows = (_values(session, *item) for item in listed)
        say_json([{key: value for key, value in row.items() if key != "content"} for row in rows])
    else:
        mask, layered = inner(workspace.store).mask, any(name != "project" for name, _ in listed)
        say_table(
            (day_of(e), *([name] if layered else []), e.type or "-", mask(e.name), mask(e.description))
            for name, e in listed
        )
    if not listed:
        session.note_if_empty()


@click.command("show")
@name_argument()
@layer_option
@json_option
@click.pass_obj
def show_command(session: Session, name: str, layer: str | None, as_json: bool) -> None:
    """Print one memory, found by name, path or file stem."""
    values = _values(session, *located(session.existing(), name, layer))
    if as_json:
        say_json(values)
        return
    body = values.pop("content")
    values["metadata"] = [f"{key}={value}" for key, value in values["metadata"].items()]
    for key, value in values.items():
        if key in TRIGGERS:
            # An item may hold commas, so each has a line.
            for position, item in enumerate(value):
                say(f"{'' if position else key + ':':13}{line(item)}")
        elif value:
            say(f"{key + ':':13}{line(', '.join(value) if isinstance(value, list) else str(value))}")
    if body:
        say(f"\n{body}")
