"""The `import` and `export` commands."""

from __future__ import annotations

import os
import shlex
import sys

import click

from flyto_memory.cli.output import complain, line, say, say_json, say_table, show_progress
from flyto_memory.cli.parameters import json_option, layer_option
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import InvalidEntry, UnsafePath
from flyto_memory.editor.transfer.exporting import entries_to_export, json_lines, markdown
from flyto_memory.editor.transfer.field_map import FieldMap
from flyto_memory.editor.transfer.importing import BATCH, Report, import_records
from flyto_memory.editor.transfer.sources import MOST_BYTES, SPLITS, read_bytes, read_path
from flyto_memory.folder.atomic import replace_file
from flyto_memory.stores.file.store import FileStore

_MOST_LISTED = 20


def _keys(texts: tuple[str, ...]) -> list[str]:
    return [key.strip() for text in texts for key in text.split(",") if key.strip()]


def _field_map(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for value in values:
        field, _equals, chosen = value.partition("=")
        if not _keys((chosen,)) or "=" in chosen:
            raise click.BadParameter("write it as FIELD=KEY, with one --map for each field")
        field = field.strip().lower()
        keys.setdefault("content" if field == "body" else field, []).extend(_keys((chosen,)))
    return keys


@click.command("import")
@click.argument("path")
@click.option("--split", type=click.Choice(SPLITS), default="auto", help="How to cut markdown into memories.")
@click.option(
    "--map",
    "keys",
    multiple=True,
    metavar="FIELD=KEY",
    callback=_field_map,
    help="Fill a field (name, description, content, type, tags, created …) from JSON keys; repeatable.",
)
@click.option("--private", multiple=True, metavar="KEY", help="A JSON key to search but keep out of descriptions.")
@click.option("--day-first/--month-first", default=None, help="How to read a JSON date such as 01/02/2024.")
@click.option("-t", "--type", "kind", help="The type for records that have none.")
@layer_option
@click.option("--dry-run", is_flag=True, help="List what would be added, and add nothing.")
@json_option
@click.pass_obj
def import_command(
    session: Session,
    path: str,
    split: str,
    keys: dict[str, list[str]],
    private: tuple[str, ...],
    day_first: bool | None,
    kind: str | None,
    layer: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add memories from a folder of notes, a markdown file, or JSON.

    PATH may be - for standard input. An import overwrites nothing, and repeating it adds nothing.
    """
    store, fields = session.workspace.layer(layer or "project"), FieldMap(keys, _keys(private), day_first)
    if path == "-":
        records = read_bytes(sys.stdin.buffer.read(MOST_BYTES + 1), "stdin", split, fields)
    else:
        records = read_path(os.path.expanduser(path), split, fields)

    def progress(done: int, total: int) -> None:
        if total > BATCH:
            show_progress("Importing", done, total)

    report = import_records(store, records, type=kind, dry_run=dry_run, progress=progress)
    if as_json:
        added, skipped = ([item._asdict() for item in items] for items in (report.added, report.skipped))
        say_json({"added": added, "skipped": skipped, "warnings": report.warnings, "batches": report.batches})
    else:
        _say_report(report, dry_run)
        if report.batches:
            folder = f" --dir {shlex.quote(str(store.dir))}" if session.folder else ""
            ids = (f"{layer}:{batch}" if layer else str(batch) for batch in reversed(report.batches))
            complain("note", f"to take it back, run flyto-memory{folder} undo {', then '.join(ids)}")
    if not report.added and not any(skip.known for skip in report.skipped):
        raise InvalidEntry(f"{path} holds nothing that could be imported")


def _say_report(report: Report, dry_run: bool) -> None:
    known = [f"skipped {skip.where}: {skip.reason}" for skip in report.skipped if skip.known]
    refused = [f"skipped {skip.where}: {skip.reason}" for skip in report.skipped if not skip.known]
    for text in refused:
        complain("warning", text)
    for kind, texts in (("note", known), ("warning", report.warnings)):
        for text in texts[:_MOST_LISTED]:
            complain(kind, text)
        if len(texts) > _MOST_LISTED:
            complain(kind, f"and {len(texts) - _MOST_LISTED:,} more of this kind, which --json lists")
    if dry_run:
        say_table((added.where, added.path, added.name) for added in report.added)
    parts = [f"{'Would import' if dry_run else 'Imported'} {_memories(len(report.added))}"]
    parts += [f"{len(texts):,} {words}" for texts, words in ((known, "already there"), (refused, "skipped")) if texts]
    say(", ".join(parts))


def _memories(count: int) -> str:
    return "1 memory" if count == 1 else f"{count:,} memories"


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "markdown"]),
    help="By default, markdown for a FILE that ends in .md, and else JSON Lines.",
)
@click.option("--archived", is_flag=True, help="Include the archive.")
@layer_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.pass_obj
def export_command(
    session: Session, file: str, form: str | None, archived: bool, layer: str | None, force: bool
) -> None:
    """Write the memories as JSON Lines or one markdown file.

    With no FILE they go to standard output. JSON Lines import whole; markdown is for reading.
    """
    workspace = session.existing()
    store, is_markdown = workspace.layer(layer or "project"), file.lower().endswith((".md", ".markdown"))
    if file != "-":
        _check_target(file, store, force)
    entries = entries_to_export(store, archived=archived)
    pieces = markdown(entries) if form == "markdown" or (is_markdown and not form) else json_lines(store, entries)
    data = "".join(pieces).encode()
    if file == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        replace_file(file, data, 0o600)
        say(line(f"Exported {_memories(len(entries))} to {file}"))
    for name, other in workspace.layers().items() if layer is None else ():
        if other is not store and (count := len(other.list())):
            complain("note", f"the {name} layer has {_memories(count)} more; export them with --layer {name}")


def _check_target(file: str, store: FileStore, force: bool) -> None:
    real = os.path.realpath(file)
    if real.lower().endswith(".md") and real.startswith(os.path.join(os.path.realpath(store.dir), "")):
        raise UnsafePath(f"{file} is in the memory folder, where it would be read as a memory; choose another place")
    if os.path.exists(file) and not os.path.isfile(file):
        raise InvalidEntry(f"{file} is not a regular file; leave FILE out and redirect the output")
    if os.path.exists(file) and not force:
        raise InvalidEntry(f"{file} exists; pass --force to replace it")
