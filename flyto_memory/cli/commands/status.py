"""The commands that say how things stand and what has happened: `status` and `activity`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import click

from flyto_memory.cli.output import complain, line, map_texts, on_terminal, say, say_json
from flyto_memory.cli.parameters import json_option, moment
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import format_date
from flyto_memory.stores.inner import Mask, inner
from flyto_memory.workspace.activity.reading import Occasion, activity, by_day
from flyto_memory.workspace.checks import status_facts
from flyto_memory.workspace.joining.offers import offers

_LISTED = 10
_LATEST = 50
_OCCASIONS = {"start": "session start", "tool": "tool call", "held": "held command"}


@click.command("status")
@json_option
@click.pass_obj
def status_command(session: Session, as_json: bool) -> None:
    """Say which folder is in use, what it holds, and what waits to be synced."""
    workspace = session.existing()
    hints = [*offers(workspace, ask=True), *session.hints_if_empty()]
    facts = {**status_facts(workspace), "off": workspace.why_off, "hints": hints}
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


@click.command("activity")
@click.option("--since", metavar="AGE", callback=moment, help="Such as 2h, 7d, yesterday or a date.")
@json_option
@click.pass_obj
def activity_command(session: Session, since: datetime | None, as_json: bool) -> None:
    """Say what agents were shown and why, and what was saved.

    The record is of this machine alone, newest first, and holds no text of your prompts.
    """
    workspace = session.existing()
    occasions, mask = activity(workspace, since), inner(workspace.store).mask
    telling = [occasion for occasion in occasions if occasion.memories or occasion.characters]
    if as_json:
        say_json(map_texts([_to_json(occasion) for occasion in telling], lambda _, text: mask(text)))
        return
    shown = telling[:_LATEST] if on_terminal() and since is None else telling
    for occasion in shown:
        _say_occasion(occasion, mask)
    if len(shown) < len(telling):
        complain("note", f"these are the latest {len(shown)} of {len(telling):,}; --since goes further back")
    if occasions:
        complain("note", _totals(occasions))
    else:
        hint = " in that time" if since else " yet; an agent's hooks and tools leave their record here once installed"
        complain("note", f"nothing was shown or saved{hint}")


def _to_json(occasion: Occasion) -> dict[str, Any]:
    memories = [memory._asdict() for memory in occasion.memories]
    return {**occasion._asdict(), "time": format_date(occasion.time), "memories": memories}


def _say_occasion(occasion: Occasion, mask: Mask) -> None:
    size = f", {occasion.characters:,} characters" if occasion.characters else ""
    what = f"{occasion.agent or 'you'}: {_OCCASIONS.get(occasion.on, occasion.on)}{size}"
    say(f"{occasion.time.astimezone():%Y-%m-%d %H:%M}  {line(mask(what))}")
    for memory in occasion.memories:
        layer = "" if memory.layer == "project" else f" ({memory.layer} layer)"
        why = f": {'; '.join(memory.reasons)}" if memory.reasons else ""
        say(f"  {line(memory.how):9}{line(mask(memory.name + layer + why))}")
    if occasion.more:
        say(f"  and {occasion.more:,} more")


def _totals(occasions: Sequence[Occasion]) -> str:
    first, last = (occasion.time.astimezone().date() for occasion in (occasions[-1], occasions[0]))
    prompts, shown, saved, characters = map(sum, zip(*(day[1:] for day in by_day(occasions, first, last)), strict=True))
    return f"since {first}: prompts {prompts:,}, shown {shown:,}, saved {saved:,}, characters added {characters:,}"
