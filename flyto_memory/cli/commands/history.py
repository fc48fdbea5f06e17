"""The commands for history, undo and backups."""

from __future__ import annotations

import sys
from dataclasses import asdict
from datetime import UTC, datetime

import click

from flyto_memory.cli.output import complain, in_layer, say, say_json, say_receipt, say_table
from flyto_memory.cli.parameters import json_option, layer_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import format_date
from flyto_memory.folder.history import Batch
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.stack import LAYERS


def _some(paths: tuple[str, ...]) -> str:
    return ", ".join(paths[:4]) + (f" and {len(paths) - 4:,} more" if len(paths) > 4 else "")


def _batch_id(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str | None, int | None]:
    if text is None:
        return None, None
    layer, _colon, number = text.rpartition(":")
    if not (number.isdecimal() and len(number) < 10 and int(number) and layer in ("", *LAYERS)):
        raise click.BadParameter("give an id from history, such as 12 or user:3")
    return layer or None, int(number)


@click.command("history")
@name_argument(required=False)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="The most to print.")
@layer_option
@json_option
@click.pass_obj
def history_command(session: Session, name: str | None, limit: int, layer: str | None, as_json: bool) -> None:
    """List the latest batches of changes, or those of one memory."""
    workspace = session.existing()
    if layer:
        workspace.layer(layer)
    batches = workspace.layered.history(name=name, limit=limit, layer=layer)
    if as_json:
        rows = ({**asdict(batch), "time": format_date(batch.time)} for batch in batches)
        say_json([row if workspace.project else {**row, "layer": None} for row in rows])
    else:
        say_table(map(_row, batches))


def _row(batch: Batch) -> tuple[str, ...]:
    number = f"{batch.layer}:{batch.id}".removeprefix("project:")
    return number, f"{batch.time.astimezone():%Y-%m-%d %H:%M}", batch.action, _some(batch.paths) or "(erased)"


@click.command("undo")
@click.argument("batch", required=False, callback=_batch_id)
@layer_option
@click.pass_obj
def undo_command(session: Session, batch: tuple[str | None, int | None], layer: str | None) -> None:
    """Revert a batch from `history`, by default the last in any layer.

    An undo is a batch too, so it can be undone. It never overwrites a later edit.
    """
    workspace, (prefix, number) = session.existing(), batch
    if layer := prefix or layer:
        workspace.layer(layer)
    for name, receipt in inner(workspace.layered).undo(layer, number).items():
        say_receipt(f"Reverted {_some(receipt.paths)}{in_layer(name)}", receipt)


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@click.option("--restore", is_flag=True, help="Bring back the files in FILE, as one batch that undo reverts.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before restoring a synced folder.")
@layer_option
@click.pass_obj
def backup_command(session: Session, file: str | None, restore: bool, yes: bool, layer: str | None) -> None:
    """Write the project's folder to a tar.gz, or restore from one."""
    store = session.workspace.layer(layer or "project")
    if not restore:
        name = file or f"flyto-memory-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz"
        others = [other for other in session.existing().layers() if other != "project" and not layer]
        say(f"Wrote {store.backup(name)}")
        if others:
            complain("note", f"it holds the project's layer alone; --layer backs up {' or '.join(others)}")
    elif file is None:
        raise click.UsageError("--restore needs the backup's FILE")
    else:
        restoration = inner(store).plan_restoration(file)
        for warning in restoration.warnings:
            complain("warning", warning)
        if restoration.warnings and not yes and sys.stdin and sys.stdin.isatty():
            click.confirm("Restore them?", abort=True, err=True)
        receipt = inner(store).write(restoration.request)
        say_receipt(f"Restored {_some(receipt.paths)}" if receipt.paths else "Nothing differs from the backup", receipt)
