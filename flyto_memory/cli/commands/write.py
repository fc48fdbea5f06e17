"""The commands that change memories."""

from __future__ import annotations

import os
import sys
import tempfile
from datetime import datetime

import click

from flyto_memory.cli.layer_option import changeable, layer_option, store_for, where
from flyto_memory.cli.output import complain, line, say, say_receipt
from flyto_memory.cli.parameters import name_argument, pairs, read_stdin
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Archive, Delete, Put, Rename, Restore
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.markdown.header_writer import open_for_edit
from flyto_memory.core.names import same_name
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.hand_edit import restamped
from flyto_memory.stores.inner import inner


def _date(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        return parse_date(text) if text else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("save")
@name_argument()
@click.argument("body", required=False)
@click.option("-d", "--description", default="", help="One line that says when the memory matters.")
@click.option("-t", "--type", "kind", help="user, feedback, project (the default), reference, or one of your own.")
@click.option("--tag", "tags", multiple=True, help="A tag; repeat it for more.")
@click.option("--meta", "metadata", multiple=True, metavar="KEY=VALUE", callback=pairs, help="Metadata; repeatable.")
@click.option("--pin", is_flag=True, help="Always show it to agents.")
@click.option("--expires", metavar="DATE", callback=_date, help="Hide it from this date on.")
@click.option("--expect", metavar="REVISION", help="Save only if the memory still has this revision.")
@layer_option
@click.pass_obj
def save_command(
    session: Session,
    name: str,
    body: str | None,
    description: str,
    kind: str | None,
    tags: tuple[str, ...],
    metadata: dict[str, str],
    pin: bool,
    expires: datetime | None,
    expect: str | None,
    layer: str | None,
) -> None:
    """Add a memory, or update the one with this name.

    The body is BODY, or else standard input. With neither, an existing memory keeps its body.
    """
    store = session.workspace.layer(layer) if layer else session.workspace.store
    if body is None or body == "-":
        if sys.stdin and sys.stdin.isatty():
            complain("note", "type the body, then Ctrl-D on a line of its own")
        body = read_stdin().rstrip("\r\n")
        if "\0" in body:
            raise InvalidEntry("standard input is binary, not text, so nothing was saved; pipe in UTF-8 text")
        if not body:
            held = store.list(include_expired=True)
            body = next((entry.content for entry in held if same_name(entry.name, name.strip())), "")
    entry = Entry(
        name,
        description=description,
        type=kind,
        content=body,
        tags=tags,
        metadata=metadata,
        pinned=pin,
        expires=expires,
    )
    receipt = store.save(entry, expect=expect)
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
    layer, entry = changeable(session, name, layer)
    store, path = session.workspace.layer(layer), entry.path or ""
    old = (store.dir / path).read_bytes()
    open_for_edit(path, old)
    descriptor, draft = tempfile.mkstemp(".md", "flyto-memory-")
    with os.fdopen(descriptor, "wb") as file:
        file.write(old)
    try:
        click.edit(filename=draft)
        with open(draft, "rb") as file:
            data = file.read()
        if not data.strip():
            raise InvalidEntry("the file was left empty, so nothing changed; use archive or delete to remove it")
        if data == old:
            say(f'Unchanged "{line(entry.name)}"')
        else:
            data = restamped(path, old, data, inner(store).settings.now())
            receipt = inner(store).write(WriteRequest([Put(path, data, expect=entry.revision)], action="edit"))
            say_receipt(f"Saved {where(entry, layer)}", receipt)
    except BaseException:
        if not os.path.exists(draft):
            raise
        with open(draft, "rb") as file:
            typed = file.read() != old
        if typed:
            complain("note", f"your text is kept in {draft}")
        else:
            os.unlink(draft)
        raise
    os.unlink(draft)


@click.command("rename")
@name_argument()
@click.argument("new_name")
@layer_option
@click.pass_obj
def rename_command(session: Session, name: str, new_name: str, layer: str | None) -> None:
    """Rename a memory and its file; links to it follow."""
    holder, entry = changeable(session, name, layer)
    receipt = store_for(session, layer).apply([Rename(name, new_name, expect=entry.revision)])
    say_receipt(f"Renamed to {where(receipt.entry, holder)}", receipt)


@click.command("archive")
@name_argument()
@click.option("--reason", help="Why, for whoever finds it later.")
@layer_option
@click.pass_obj
def archive_command(session: Session, name: str, reason: str | None, layer: str | None) -> None:
    """Stop recalling a memory, but keep it."""
    layer, _ = changeable(session, name, layer)
    receipt = session.workspace.layer(layer).apply([Archive(name, reason=reason)])
    say_receipt(f"Archived {where(receipt.entry, layer)}", receipt)


@click.command("restore")
@name_argument()
@layer_option
@click.pass_obj
def restore_command(session: Session, name: str, layer: str | None) -> None:
    """Bring back an archived memory."""
    receipt = store_for(session, layer).apply([Restore(name)])
    layer = layer or session.workspace.layered.layer_of(receipt.entry)
    say_receipt(f"Restored {where(receipt.entry, layer)}", receipt)


@click.command("delete")
@name_argument()
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@layer_option
@click.pass_obj
def delete_command(session: Session, name: str, yes: bool, layer: str | None) -> None:
    """Erase a memory and its history for good."""
    store = store_for(session, layer)
    layer, entry = changeable(session, name, layer) if store.get(name, include_expired=True) else (layer, None)
    shown = where(entry, layer) if entry else f'"{name}"'
    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise InvalidEntry(f"erasing {shown} cannot be undone; pass --yes, or archive it instead")
        click.confirm(f"Erase {line(shown)} and its history for good?", abort=True, err=True)
    workspace = session.workspace
    synced = any(inner(held).driver for held in ([workspace.layer(layer)] if layer else workspace.layers().values()))
    say_receipt(f"Erased {shown}", store.apply([Delete(name, expect=entry.revision if entry else None)]))
    holders = ["any backup that you made"]
    if synced:
        holders.insert(0, "the sync history (git objects) here and on the remote")
    archived = inner(workspace.layered).listed(archived=True)
    holders += [where(other, at) for at, other in archived if entry and other.name == entry.name]
    complain("note", f"its text may still be in: {'; '.join(holders)}")
