"""A project's memories: the list, its search and its filters."""

from __future__ import annotations

from starlette.responses import Response

from flyto_memory.web.page import Page
from flyto_memory.workspace.browse.shelf import Choice

_LISTED, _FOUND = 50, 20
_MOST_FOUND = 500


def show(page: Page) -> Response:
    texts = {key: page.query.get(key, "") for key in ("layer", "type", "tag", "source", "state", "sort")}
    choice = Choice(query=page.query.get("q", "").strip(), days=page.number("days"), **texts)
    size, number = _FOUND if choice.query else _LISTED, max(page.number("page", 1), 1)
    if choice.layer:
        page.workspace.layer(choice.layer)
    # To sort the matches is to sort all of them.
    rows = page.shelf.find(choice, _MOST_FOUND if choice.sort else min(number * size + 1, _MOST_FOUND))
    # The last page may have been emptied by an action.
    number = min(number, max(-(-len(rows) // size), 1))
    start = (number - 1) * size
    return page.render(
        "memories.html",
        choice=choice,
        is_narrowed=choice._replace(sort="") != Choice(),
        rows=rows[start : start + size],
        total=len(rows),
        start=start,
        number=number,
        has_more=len(rows) > start + size,
        overview=page.shelf.overview(),
    )
