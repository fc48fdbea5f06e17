"""The `verify` command: which memories cite code that has moved, and confirming one."""

from __future__ import annotations

import os
from dataclasses import replace

import click

from flyto_memory.cli.layer_option import changeable, layer_option, where
from flyto_memory.cli.output import complain, line, say, say_json, say_receipt
from flyto_memory.cli.parameters import json_option, name_argument
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Put
from flyto_memory.core.entry import Entry, entry_to_json
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.markdown.header_writer import write_over
from flyto_memory.recall.freshness.citing import confirmed_refs
from flyto_memory.recall.freshness.evidence import Drift, examine
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.inner import inner


@click.command("verify")
@name_argument(required=False)
@layer_option
@json_option
@click.pass_obj
def verify_command(session: Session, name: str | None, layer: str | None, as_json: bool) -> None:
    """List the memories whose cited code has moved, or confirm one.

    With NAME, you say that the memory is still true: it is dated now, and its evidence is taken anew.
    """
    if name is None:
        _list_moved(session, layer, as_json)
    else:
        _confirm(session, name, layer, as_json)


def _list_moved(session: Session, only: str | None, as_json: bool) -> None:
    moved: list[tuple[str, Entry, list[Drift]]] = []
    cited = uncited = 0
    workspace = session.existing()
    layers = ({only: workspace.layer(only)} if only else workspace.layers()).items()
    rooted = [
        (layer, store, root)
        for layer, store in layers
        if (root := inner(store).settings.project) and os.path.isdir(root)
    ]
    if not rooted:
        raise ConfigError(
            "this folder has no project to check against; run verify in the project without --dir, "
            "or name it with: flyto-memory --dir DIR config set --here freshness.project PATH"
        )
    for layer, store, root in rooted:
        for entry in store.list():
            cited, uncited = cited + bool(entry.refs), uncited + (not entry.refs)
            if entry.refs and (drifts := examine(entry.refs, root).drifts):
                moved.append((layer, entry, drifts))
    if as_json:
        say_json(
            [
                {"name": entry.name, "path": entry.path, "layer": layer, "moved": [drift._asdict() for drift in drifts]}
                for layer, entry, drifts in moved
            ]
        )
        return
    for _, entry, drifts in moved:
        say(line(f"{entry.name} ({entry.path})"))
        for drift in drifts:
            say(f"  {drift}")
    advice = "; correct each, or confirm it with: flyto-memory verify NAME" if moved else ""
    complain(
        "note", f"evidence moved in {len(moved):,} of {cited:,} memories that have any ({uncited:,} have none){advice}"
    )


def _confirm(session: Session, name: str, layer: str | None, as_json: bool) -> None:
    layer, entry = changeable(session, name, layer)
    store = session.workspace.layer(layer)
    settings, path = inner(store).settings, entry.path or ""
    refs, drifts = entry.refs, []
    if (root := settings.project) and os.path.isdir(root) and (refs or settings.recall.cite):
        refs, drifts = confirmed_refs(entry, root), examine(entry.refs, root).drifts
    confirmed = replace(entry, refs=refs, updated=settings.now().replace(microsecond=0))
    # Exact bytes, since an ordinary save of the same words keeps the old evidence on purpose.
    data = write_over(path, (store.dir / path).read_bytes(), confirmed)
    receipt = inner(store).write(WriteRequest([Put(path, data, expect=entry.revision)], action="verify"))
    if as_json:
        say_json(entry_to_json(store.get(path, include_expired=True) or confirmed))
    else:
        say_receipt(f"Confirmed {where(entry, layer)}", receipt)
    for drift in drifts:
        if drift.state == "gone":
            complain("note", f"{drift}, and is no longer checked; edit the memory if its text relies on that")
