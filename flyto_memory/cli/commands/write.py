"""The commands that change memories."""

from __future__ import annotations

import os
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from flyto_memory.cli.output import complain, line, say, say_receipt, where
from flyto_memory.cli.parameters import layer_option, name_argument, pairs, read_stdin
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Archive, Delete, Rename, Restore
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.workspace.edit import changeable, current_body, leftovers, read_for_edit, save_edit


def _date(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        return parse_date(text) if text else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("save")
@name_argument()
@click.argument("body", required=False)
@click.option("-d", "--description", default="", help="One line that says when the memory matters.")
@click.option("-t", "--type", help="user, feedback, project (the default), reference, or one of your own.")
@click.option("--tag", "tags", multiple=True, help="A tag; repeat it for more.")
@click.option("--recall-when", multiple=True, metavar="PHRASE", help="What you would type when it matters; repeatable.")
@click.option("--paths", "--path", multiple=True, metavar="GLOB", help="Files that it concerns; repeatable.")
@click.option("--commands", "--command", multiple=True, metavar="START", help="Such as 'git stash'; repeatable.")
@click.option("--errors", "--error", multiple=True, metavar="TEXT", help="Part of an error message; repeatable.")
@click.option("--meta", "metadata", multiple=True, metavar="KEY=VALUE", callback=pairs, help="Metadata; repeatable.")
@click.option("--pin", "pinned", is_flag=True, help="Always show it to agents.")
@click.option("--expires", metavar="DATE", callback=_date, help="Hide it from this date on.")
@click.option("--expect", metavar="REVISION", help="Save only if the memory still has this revision.")
@layer_option
@click.pass_obj
def save_command(
    session: Session, /, name: str, body: str | None, expect: str | None, layer: str | None, **fields: Any
) -> None:
    """Add a memory, or update the one with this name.

    The body is BODY, or else standard input. With neither, an existing memory keeps its body.
    """
    store = session.workspace.store_for(layer)
    if body is None or body == "-":
        if sys.stdin and sys.stdin.isatty():
            complain("note", "type the body, then Ctrl-D on a line of its own")
        body = read_stdin().rstrip("\r\n")
        if "\0" in body:
            raise InvalidEntry("standard input is binary, not text, so nothing was saved; pipe in UTF-8 text")
        body = body or current_body(store, name)
    receipt = store.save(Entry(name, content=body, **fields), expect=expect)
    verb = "Unchanged" if not receipt.paths else "Replaced" if receipt.replaced else "Saved"
    undo = "; flyto-memory undo brings the old text back" if verb == "Replaced" else ""
    layer = layer or session.workspace.layered.layer_of(receipt.entry)
    say_receipt(f"{verb} {where(receipt.entry, layer)}{undo}", receipt)


@click.command("edit")
@name_argument()
@layer_option
@click.pass_obj
def edit_command(session: Session, name: str, layer: str | None) -> None:
    """Open a memory in your editor ($VISUAL or $EDITOR)."""
    layer, entry = changeable(session.existing(), name, layer)
    store = session.workspace.layer(layer)
    old = read_for_edit(store, entry)
    descriptor, name = tempfile.mkstemp(".md", "flyto-memory-")
    os.close(descriptor)
    draft = Path(name)
    draft.write_bytes(old)
    try:
        click.edit(filename=name)
        if receipt := save_edit(store, entry, old, draft.read_bytes()):
            say_receipt(f"Saved {where(entry, layer)}", receipt)
        else:
            say(f'Unchanged "{line(entry.name)}"')
    except BaseException:
        if draft.exists() and draft.read_bytes() != old:
            complain("note", f"your text is kept in {draft}")
        else:
            draft.unlink(missing_ok=True)
        raise
    draft.unlink()


@click.command("rename")
@name_argument()
@click.argument("new_name")
@layer_option
@click.pass_obj
def rename_command(session: Session, name: str, new_name: str, layer: str | None) -> None:
    """Rename a memory and its file; links to it follow."""
    holder, entry = changeable(session.existing(), name, layer)
    receipt = session.existing().store_for(layer).apply([Rename(name, new_name, expect=entry.revision)])
    say_receipt(f"Renamed to {where(receipt.entry, holder)}", receipt)


@click.command("archive")
@name_argument()
@click.option("--reason", help="Why, for whoever finds it later.")
@layer_option
@click.pass_obj
def archive_command(session: Session, name: str, reason: str | None, layer: str | None) -> None:
    """Stop recalling a memory, but keep it."""
    layer, _ = changeable(session.existing(), name, layer)
    receipt = session.workspace.layer(layer).apply([Archive(name, reason=reason)])
    say_receipt(f"Archived {where(receipt.entry, layer)}", receipt)


@click.command("restore")
@name_argument()
@layer_option
@click.pass_obj
def restore_command(session: Session, name: str, layer: str | None) -> None:
    """Bring back an archived memory."""
    receipt = session.existing().store_for(layer).apply([Restore(name)])
    layer = layer or session.workspace.layered.layer_of(receipt.entry)
    say_receipt(f"Restored {where(receipt.entry, layer)}", receipt)


@click.command("delete")
@name_argument()
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@layer_option
@click.pass_obj
def delete_command(session: Session, name: str, yes: bool, layer: str | None) -> None:
    """Erase a memory and its history for good."""
    workspace = session.existing()
    store = workspace.store_for(layer)
    layer, entry = changeable(workspace, name, layer) if store.get(name, include_expired=True) else (layer, None)
    shown = where(entry, layer) if entry else f'"{name}"'
    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise InvalidEntry(f"erasing {shown} cannot be undone; pass --yes, or archive it instead")
        click.confirm(f"Erase {line(shown)} and its history for good?", abort=True, err=True)
    say_receipt(f"Erased {shown}", store.apply([Delete(name, expect=entry.revision if entry else None)]))
    synced, archived = leftovers(workspace, entry, layer)
    holders = (
        ["the sync history (git objects) here and on the remote, until you run flyto-memory sync purge"]
        if synced
        else []
    )
    holders += ["any backup that you made", *(where(other, at) for at, other in archived)]
    complain("note", f"its text may still be in: {'; '.join(holders)}")
