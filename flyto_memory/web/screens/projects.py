"""Every project of this machine, and a search across them all."""

from __future__ import annotations

import os

from starlette.responses import RedirectResponse, Response

from flyto_memory.web.page import Page
from flyto_memory.workspace.projects.listing import describe, list_projects, search_all

_MOST_FOUND = 40


def start(page: Page) -> Response:
    """The project that the command ran in, unless that has nothing and is no project."""
    home, known = page.site.projects.home, [project.id for project in list_projects()]
    is_elsewhere = known and home.id not in known and not os.path.isdir(home.folder)
    return RedirectResponse(page.site_url("projects") if is_elsewhere else page.url(), 303)


def show(page: Page) -> Response:
    projects, query = page.site.projects, page.query.get("q", "").strip()
    if not query:
        return page.render("projects.html", query="", projects=[describe(project) for project in projects.all()])
    found, failed = search_all(projects.get(projects.home.id).workspace, query, limit=_MOST_FOUND)
    return page.render("projects.html", query=query, found=found, failed=failed)
