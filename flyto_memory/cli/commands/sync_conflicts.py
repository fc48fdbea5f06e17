"""The `sync conflicts` and `sync resolve` commands."""

from __future__ import annotations

from difflib import unified_diff
from typing import BinaryIO

import click

from flyto_memory.cli.output import complain, line, say, say_json
from flyto_memory.cli.parameters import json_option, layer_option
from flyto_memory.cli.session import Session
from flyto_memory.cli.sync_report import say_result
from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import SyncConflict, SyncError
from flyto_memory.core.names import MEMORY_BYTES
from flyto_memory.workspace.conflicts import open_conflicts, settle
from flyto_memory.workspace.sync import chosen_layers, sync_layer

_OUTCOMES = {
    "local": "the local version stands",
    "remote": "the remote version stands",
    "both": "the file marks the conflict",
    "none": "sync waits for your choice",
}


@click.command("conflicts")
@layer_option
@json_option
@click.pass_obj
def conflicts_command(session: Session, layer: str | None, as_json: bool) -> None:
    """List the open conflicts, and how their two versions differ."""
    stores = chosen_layers(session.workspace, layer)
    found = [(name, item) for name, store in stores.items() for item in open_conflicts(store)]
    if as_json:
        say_json(
            [
                {"layer": name, **item._asdict(), "local": decode(item.local)[0], "remote": decode(item.remote)[0]}
                for name, item in found
            ]
        )
        return
    for name, item in found:
        say(line(f"{item.path} ({name}, id {item.id}, {item.time}): {_OUTCOMES.get(item.kept, item.kept)}"))
        local, remote = (decode(data)[0].splitlines() for data in (item.local, item.remote))
        for text in unified_diff(local, remote, "local", "remote", lineterm="", n=1):
            say(f"  {text}")
    if found:
        complain("note", "settle one with flyto-memory sync resolve PATH and --local, --remote, --keep or --file FILE")
    else:
        say("No conflicts")


@click.command("resolve")
@click.argument("name")
@click.option("--local", is_flag=True, help="Take the local version.")
@click.option("--remote", is_flag=True, help="Take the remote version.")
@click.option("--keep", is_flag=True, help="Keep the file as it is now.")
@click.option("--file", type=click.File("rb"), help="Take this file's text, header included; - is standard input.")
@layer_option
@click.pass_obj
def resolve_command(session: Session, /, name: str, file: BinaryIO | None, layer: str | None, **sides: bool) -> None:
    """Settle a conflict, and sync.

    NAME is the memory's name or path, or the id from `sync conflicts`.
    """
    choices: list[str | bytes] = [side for side, given in sides.items() if given]
    choices += [file.read(MEMORY_BYTES + 1)] if file else []
    if len(choices) != 1:
        raise click.UsageError("give one of --local, --remote, --keep and --file")
    store, path = settle(session.workspace, name, choices[0], layer=layer)
    say(line(f"Resolved {path}"))
    try:
        say_result(sync_layer(store), folder=store.dir)
    except SyncConflict:
        raise
    except SyncError as error:
        complain("warning", f"the next sync will send it: {error}")
