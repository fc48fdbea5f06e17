"""The changes of a project, or of one memory, as diffs with their authors."""

from __future__ import annotations

from typing import NamedTuple

from starlette.responses import Response

from flyto_memory.core.errors import NotFound
from flyto_memory.folder.history import Batch
from flyto_memory.web.page import Page
from flyto_memory.workspace.browse.shelf import Row
from flyto_memory.workspace.review.authorship import Step, told_history

_SIZE = 15


class Versions(NamedTuple):
    """One page of a history."""

    batches: list[tuple[Batch, list[Step]]]
    number: int
    has_more: bool


def versions_of(page: Page, row: Row | None = None) -> Versions:
    number = max(page.number("page", 1), 1)
    name, layer = (row.entry.path, row.layer) if row else (None, None)
    try:
        told = told_history(page.workspace, name, layer, number * _SIZE + 1, diffs=True)
    except NotFound:
        told = []
    return Versions(told[(number - 1) * _SIZE : number * _SIZE], number, len(told) > number * _SIZE)


def show(page: Page) -> Response:
    return page.render("history.html", versions=versions_of(page))
