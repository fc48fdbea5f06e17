"""The `status` command."""

from __future__ import annotations

from typing import Any

import click

from flyto_memory.cli.output import line, say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.workspace.checks import status_facts

_LISTED = 10


@click.command("status")
@json_option
@click.pass_obj
def status_command(session: Session, as_json: bool) -> None:
    """Say which folder is in use, what it holds, and what waits to be synced."""
    facts = {**status_facts(session.existing()), "hints": session.hints_if_empty()}
    if as_json:
        say_json(facts)
        return
    shown = {key.replace("_", " ") + ":": value for key, value in facts.items() if value or key == "memories"}
    width = max(map(len, shown)) + 1
    for label, value in shown.items():
        for position, text in enumerate(_lines(value)):
            say(f"{'' if position else label:{width}}{line(text)}")


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [", ".join(f"{key.replace('_', ' ')} {item}" for key, item in value.items())]
    if isinstance(value, list):
        more = [f"and {len(value) - _LISTED:,} more"] if len(value) > _LISTED else []
        return [*map(str, value[:_LISTED]), *more]
    return ["yes" if value is True else str(value)]
