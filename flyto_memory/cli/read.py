"""The commands that list and show memories."""

from __future__ import annotations

from typing import Any

import click

from flyto_memory.cli.output import day_of, line, say, say_json, say_table
from flyto_memory.cli.parameters import filter_options, json_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import entry_to_json


@click.command("list")
@filter_options
@click.option("--archived", is_flag=True, help="List the archive instead.")
@click.option("--expired", "include_expired", is_flag=True, help="Include expired memories.")
@json_option
@click.pass_obj
def list_command(session: Session, /, as_json: bool, **filters: Any) -> None:
    """List the memories, newest first."""
    store = session.existing().store
    entries = store.list(**filters)
    if as_json:
        say_json([{key: value for key, value in entry_to_json(entry).items() if key != "content"} for entry in entries])
    else:
        say_table((day_of(e), e.type or "-", store._mask(e.name), store._mask(e.description)) for e in entries)
    if not entries:
        session.note_if_empty()


@click.command("show")
@name_argument()
@json_option
@click.pass_obj
def show_command(session: Session, name: str, as_json: bool) -> None:
    """Print one memory, found by name, path or file stem."""
    values = entry_to_json(session.entry(name))
    if as_json:
        say_json(values)
        return
    body = values.pop("content")
    values["metadata"] = [f"{key}={value}" for key, value in values["metadata"].items()]
    for key, value in values.items():
        if value:
            say(f"{key + ':':13}{line(', '.join(value) if isinstance(value, list) else str(value))}")
    if body:
        say(f"\n{body}")
