"""What agents were shown and what was saved, as charts and a list."""

from __future__ import annotations

from datetime import timedelta

from starlette.responses import Response

from flyto_memory.web.page import Page
from flyto_memory.workspace.activity.reading import activity, by_day
from flyto_memory.workspace.activity.recording import PROMPT

_SIZE, _DAYS, _MOST_DAYS = 40, 30, 366
_MOMENTS = {"start": "session start", "prompt": "on a prompt", "tool": "after a tool call", "held": "command held"}


def show(page: Page) -> Response:
    today = page.shelf.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    since = today - timedelta(days=min(max(page.number("days", _DAYS), 1), _MOST_DAYS) - 1)
    occasions = activity(page.workspace, since)
    days = by_day(occasions, since.date(), today.date())
    prompts = [each.characters for each in occasions if (each.kind, each.on) == ("shown", PROMPT)]
    kind, number = page.query.get("kind", ""), max(page.number("page", 1), 1)
    listed = [each for each in occasions if (each.memories or each.characters) and kind in ("", each.kind)]
    return page.render(
        "activity.html",
        has_any=bool(occasions),
        days=days,
        figures=[
            ("Prompts", len(prompts)),
            ("Memories shown", sum(day.shown for day in days)),
            ("Memories saved", sum(day.saved for day in days)),
            ("Characters added", sum(day.characters for day in days)),
            ("Characters per prompt", round(sum(prompts) / max(len(prompts), 1))),
        ],
        tops=[_round_up(max(day.shown + day.saved for day in days)), _round_up(max(day.characters for day in days))],
        kind=kind,
        occasions=listed[(number - 1) * _SIZE : number * _SIZE],
        number=number,
        has_more=len(listed) > number * _SIZE,
        moments=_MOMENTS,
    )


def _round_up(most: int) -> int:
    """The top of a chart's scale: a round number, and one whose half is whole."""
    unit = 10 ** (len(str(most)) - 1)
    return int(next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= most))
