"""The commands for history, backups and the index."""

from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime

import click

from flyto_memory.cli.output import say, say_json, say_receipt, say_table
from flyto_memory.cli.parameters import json_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import format_date


def _some(paths: tuple[str, ...]) -> str:
    return ", ".join(paths[:4]) + (f" and {len(paths) - 4:,} more" if len(paths) > 4 else "")


@click.command("history")
@name_argument(required=False)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, show_default=True, help="The most to print.")
@json_option
@click.pass_obj
def history_command(session: Session, name: str | None, limit: int, as_json: bool) -> None:
    """List the latest batches of changes, or those of one memory."""
    workspace = session.existing()
    batches = (workspace.holder(name) if name else workspace.own).history(name=name, limit=limit)
    if as_json:
        say_json([{**asdict(batch), "time": format_date(batch.time)} for batch in batches])
    else:
        say_table(
            (str(b.id), f"{b.time.astimezone():%Y-%m-%d %H:%M}", b.action, _some(b.paths) or "(erased)")
            for b in batches
        )


@click.command("undo")
@click.argument("batch", type=click.IntRange(min=1), required=False)
@click.pass_obj
def undo_command(session: Session, batch: int | None) -> None:
    """Revert a batch from `history`, by default the last.

    An undo is a batch too, so it can be undone. It never overwrites a later edit.
    """
    receipt = session.existing().own.undo(batch=batch)
    say_receipt(f"Reverted {_some(receipt.paths)}", receipt)


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@click.option("--restore", is_flag=True, help="Bring back the files in FILE, as one batch that undo reverts.")
@click.pass_obj
def backup_command(session: Session, file: str | None, restore: bool) -> None:
    """Write the folder to a tar.gz, or restore from one."""
    if not restore:
        name = file or f"flyto-memory-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.gz"
        say(f"Wrote {session.existing().own.backup(name)}")
    elif file is None:
        raise click.UsageError("--restore needs the backup's FILE")
    else:
        receipt = session.workspace.own.restore_backup(file)
        say_receipt(f"Restored {_some(receipt.paths)}" if receipt.paths else "Nothing differs from the backup", receipt)


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Drop the search index and build it again.")
@click.pass_obj
def index_command(session: Session, rebuild: bool) -> None:
    """Bring the search index and MEMORY.md up to date."""
    store = session.existing().own
    if rebuild:
        store._disk.cache.rebuild()
    receipt = store.update_index()
    say_receipt(f"Indexed {store._disk.query(lambda index: index.state()['docs']):,} memories", receipt)
