"""The commands for history, backups and the index."""

from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime

import click

from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain, say, say_json, say_receipt, say_table
from flyto_memory.cli.parameters import json_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Receipt
from flyto_memory.core.entry import format_date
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
        say_json(
            [
                {
                    **asdict(b),
                    "time": format_date(b.time),
                    "layer": b.layer if workspace.project else None,
                }
                for b in batches
            ]
        )
    else:
        say_table(
            (
                f"{b.layer}:{b.id}".removeprefix("project:"),
                f"{b.time.astimezone():%Y-%m-%d %H:%M}",
                b.action,
                _some(b.paths) or "(erased)",
            )
            for b in batches
        )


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
        say_receipt(f"Reverted {_some(receipt.paths)}" + f" in the {name} layer" * (name != "project"), receipt)


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@click.option("--restore", is_flag=True, help="Bring back the files in FILE, as one batch that undo reverts.")
@layer_option
@click.pass_obj
def backup_command(session: Session, file: str | None, restore: bool, layer: str | None) -> None:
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
        receipt = store.restore_backup(file)
        say_receipt(f"Restored {_some(receipt.paths)}" if receipt.paths else "Nothing differs from the backup", receipt)


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Drop the search index and build it again.")
@layer_option
@click.pass_obj
def index_command(session: Session, rebuild: bool, layer: str | None) -> None:
    """Bring the search index and MEMORY.md up to date."""
    workspace = session.existing()
    for name, store in ({layer: workspace.layer(layer)} if layer else workspace.layers()).items():
        if rebuild:
            inner(store).disk.cache.rebuild()
        inner(store).disk.refresh()
        # A read-only layer has a search index of ours, but its MEMORY.md is not ours to write.
        receipt = Receipt() if inner(store).settings.read_only and name != "project" else store.update_index()
        count = inner(store).disk.query(lambda index: index.state()["docs"])
        say_receipt(f"Indexed {count:,} memories" + f" in the {name} layer" * (name != "project"), receipt)
