"""The commands that list and show memories."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from flyto_memory.cli.output import day_of, line, say, say_json, say_table
from flyto_memory.cli.parameters import filter_options, json_option, layer_option, moment, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import Entry, entry_to_json, format_date
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.care.listing import SORTS, Row, listed
from flyto_memory.workspace.edit import readable


def _values(session: Session, layer: str, entry: Entry) -> dict[str, Any]:
    """A memory as JSON values, with its layer. The one folder of `--dir` has no layer to name."""
    return {**entry_to_json(entry), **({"layer": layer} if session.workspace.project else {})}


@click.command("list")
@filter_options
@click.option("--source", help="Only from this source, such as agent or capture; none for those that give none.")
@click.option("--newer-than", "--since", metavar="AGE", callback=moment, help="Only if changed since: 7d, or a date.")
@click.option("--older-than", metavar="AGE", callback=moment, help="Only if unchanged since: 90d, or a date.")
@click.option(
    "--sort", type=click.Choice(SORTS, case_sensitive=False), default="age", help="use puts the most shown first."
)
@click.option("--archived", is_flag=True, help="List the archive instead.")
@click.option("--expired", "include_expired", is_flag=True, help="Include expired memories.")
@layer_option
@json_option
@click.pass_obj
def list_command(session: Session, /, as_json: bool, layer: str | None, **options: Any) -> None:
    """List the memories, newest first."""
    workspace = session.existing()
    rows = listed(workspace, layer, **options)
    if as_json:
        say_json([_listed_values(session, row) for row in rows])
    else:
        mask = inner(workspace.store).mask
        columns: dict[str, Callable[[Row], str]] = {"UPDATED": lambda row: day_of(row.entry)}
        if options["sort"] == "use":
            columns["SHOWN"] = lambda row: str(row.use.count if row.use else 0)
        if any(row.layer != "project" for row in rows):
            columns["LAYER"] = lambda row: row.layer
        columns["TYPE"] = lambda row: row.entry.type or "-"
        columns["NAME"] = lambda row: mask(row.entry.name)
        columns["DESCRIPTION"] = lambda row: mask(row.entry.description)
        say_table(([cell(row) for cell in columns.values()] for row in rows), list(columns))
    if not rows:
        session.note_if_unknown(layer, options["archived"], **{key: options[key] for key in ("type", "tag", "source")})
        session.note_if_empty()


def _listed_values(session: Session, row: Row) -> dict[str, Any]:
    values = {key: value for key, value in _values(session, row.layer, row.entry).items() if key != "content"}
    if row.use:
        values |= {"uses": row.use.count, "last_used": row.use.last and format_date(row.use.last)}
    return values


@click.command("show")
@name_argument()
@layer_option
@json_option
@click.pass_obj
def show_command(session: Session, name: str, layer: str | None, as_json: bool) -> None:
    """Print one memory, found by name, path or file stem."""
    # Imported late, so that `list` does not load sync's history.
    from flyto_memory.cli.review_report import step_json, step_line
    from flyto_memory.workspace.review.authorship import last_change

    layer, entry = readable(session.existing(), name, layer)
    values, step = _values(session, layer, entry), last_change(session.workspace, layer, entry)
    if as_json:
        say_json({**values, "changed_by": step and step_json(step)})
        return
    values["changed by"] = step and step_line(step)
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
