"""Prints changes with their authors and diffs, for `review`, `history` and `show`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from flyto_memory.cli.output import in_layer, line, say, say_diff
from flyto_memory.core.entry import format_date
from flyto_memory.workspace.review.authorship import Step
from flyto_memory.workspace.review.changes import PROPOSAL, FileChange, Waiting


def diff_of(files: Iterable[FileChange]) -> str:
    return "".join(file.diff() for file in files)


def step_json(step: Step) -> dict[str, Any]:
    return {**{key: value or None for key, value in step.author._asdict().items()}, "time": format_date(step.time)}


def step_line(step: Step) -> str:
    return line(f"{str(step.author) or 'somebody'}, {step.time.astimezone():%Y-%m-%d %H:%M}")


def title_of(item: Waiting) -> str:
    return line(f'"{item.name}"{in_layer(item.layer)}')


def say_waiting(item: Waiting) -> None:
    by = f" by {line(str(item.author))}" if any(item.author) else ""
    say(f"{item.id}  {title_of(item)}: {item.action}{by}, {item.time.astimezone():%Y-%m-%d %H:%M}")
    for text in filter(None, [item.kind == PROPOSAL and f"branch {item.branch}", item.note]):
        say(f"  {line(str(text))}")
    say_diff(diff_of(item.files))
    say()


def waiting_json(item: Waiting) -> dict[str, Any]:
    values = {key: getattr(item, key) for key in ("id", "kind", "layer", "name", "action", "paths", "held")}
    extras = {"note": item.note or None, "branch": item.branch or None, "diff": diff_of(item.files)}
    return {**values, **step_json(Step(item.author, item.time, ())), **extras}
