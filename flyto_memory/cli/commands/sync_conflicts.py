"""The `sync conflicts` and `sync resolve` commands."""

from __future__ import annotations

from difflib import unified_diff
from pathlib import Path
from typing import BinaryIO

import click

from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain, line, say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.cli.sync_layers import chosen_layers, say_result
from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import AmbiguousName, NotFound, SyncConflict, SyncError
from flyto_memory.core.names import MEMORY_BYTES, stem_of
from flyto_memory.sync.engine.resolution import OpenConflict, list_conflicts, resolve
from flyto_memory.sync.engine.run import Engine
from flyto_memory.workspace.remotes import build_driver

_OUTCOMES = {
    "local": "the local version stands",
    "remote": "the remote version stands",
    "both": "the file marks the conflict",
    "none": "sync waits for your choice",
}


def _engines(session: Session, layer: str | None) -> dict[str, Engine]:
    drivers = chosen_layers(session, layer).items()
    return {name: build_driver(driver.disk, driver.table, offline=True).engine() for name, driver in drivers}


@click.command("conflicts")
@layer_option
@json_option
@click.pass_obj
def conflicts_command(session: Session, layer: str | None, as_json: bool) -> None:
    """List the open conflicts, and how their two versions differ."""
    found = [(name, item) for name, engine in _engines(session, layer).items() for item in list_conflicts(engine)]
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
    engines = _engines(session, layer)
    found = [(at, item) for at, engine in engines.items() for item in _named(session, at, list_conflicts(engine), name)]
    places = sorted({f"{item.path} ({at})" for at, item in found})
    if not found:
        raise NotFound(f'"{name}" has no open conflict; flyto-memory sync conflicts lists them')
    if len(places) > 1:
        raise AmbiguousName(f'"{name}" fits {", ".join(places)}; give its id or --layer', candidates=places)
    layer = found[0][0]
    resolve(engines[layer], [item.id for _, item in found], choices[0])
    say(line(f"Resolved {found[0][1].path}"))
    driver = chosen_layers(session, layer)[layer]
    try:
        say_result(driver.run(pull=True, push=True), folder=Path(driver.disk.folder.root))
    except SyncConflict:
        raise
    except SyncError as error:
        complain("warning", f"the next sync will send it: {error}")


def _named(session: Session, layer: str, conflicts: list[OpenConflict], name: str) -> list[OpenConflict]:
    found = [item for item in conflicts if name in (item.id, item.path, stem_of(item.path))]
    entry = None if found or not conflicts else session.workspace.layer(layer).get(name, include_expired=True)
    return found or [item for item in conflicts if entry and item.path == entry.path]
