"""The `status` command."""

from __future__ import annotations

from collections import Counter
from typing import Any

import click

from flyto_memory.cli.output import say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.core.names import ARCHIVE


@click.command("status")
@json_option
@click.pass_obj
def status_command(session: Session, as_json: bool) -> None:
    """Say which folder is in use and what it holds."""
    workspace = session.existing()
    disk = workspace.own._disk
    disk.refresh()
    now = disk.settings.now().timestamp()
    types = Counter(kind or "untyped" for (kind,) in disk.query(lambda index: index.newest("type", now)))
    facts: dict[str, Any] = {
        "folder": workspace.folder,
        "project": workspace.project and workspace.project.checkout.root,
        "memories": types.total(),
        "types": dict(types.most_common()),
        "expired": disk.query(lambda index: index.state()["docs"]) - types.total(),
        "archived": len(disk.paths_under(ARCHIVE)),
        "hints": session.hints_if_empty(),
    }
    if as_json:
        say_json(facts)
        return
    for key, value in facts.items():
        if value or key == "memories":
            for position, text in enumerate(_lines(value)):
                say(f"{'' if position else key + ':':10}{text}")


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [", ".join(f"{key} {item}" for key, item in value.items())]
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]
