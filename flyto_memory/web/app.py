"""The routes, and what happens to every request: a GET shows a screen, and a POST acts and then shows it again."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, NotFound
from flyto_memory.core.names import MEMORY_BYTES
from flyto_memory.web.guard import Guard
from flyto_memory.web.page import Notices, Page, Site
from flyto_memory.web.screens import actions, activity, editing, history, inbox, memories, memory, projects, sync, trial
from flyto_memory.workspace.browse.projects import OpenProjects

Screen = Callable[[Page], Response]

_SCREENS: dict[str, Screen] = {
    "/": projects.start,
    "/projects": projects.show,
    "/p/{project}/": memories.show,
    "/p/{project}/new": editing.show_new,
    "/p/{project}/m/{layer}/{path:path}": memory.show,
    "/p/{project}/inbox": inbox.show,
    "/p/{project}/activity": activity.show,
    "/p/{project}/history": history.show,
    "/p/{project}/try": trial.show,
    "/p/{project}/sync": sync.show,
}
_ACTIONS: dict[str, Screen] = {**actions.ACTIONS, **editing.ACTIONS, **inbox.ACTIONS, **sync.ACTIONS, **trial.ACTIONS}
_ASSETS = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
# An edit posts its text and the one that it began from, and each byte may take three.
_FORM_BYTES = 16 * MEMORY_BYTES
_FORM_FIELDS = 20_000


def build_app(open_projects: OpenProjects, token: str, port: int) -> Guard:
    site = Site(open_projects, f"/{token}", Notices())

    def route(path: str, screen: Screen) -> Route:
        async def endpoint(request: Request) -> Response:
            page = Page(site, request, await _form(request))
            return await run_in_threadpool(_answer, page, screen)

        return Route(site.base + path, endpoint, methods=["GET", "POST"] if "{project}" in path else ["GET"])

    def asset(name: str, kind: str) -> Route:
        data, kept = (Path(__file__).parent / "static" / name).read_bytes(), {"cache-control": "private, max-age=86400"}
        return Route(f"{site.base}/static/{name}", lambda request: Response(data, headers=kept, media_type=kind))

    def failed(request: Request, error: Exception) -> Response:
        if not isinstance(error, HTTPException):
            return Page(site, request).failure("this is a fault in flyto-memory; the terminal has the details", 500)
        words = "there is no page at this address" if error.status_code == 404 else error.detail
        return Page(site, request).failure(words, error.status_code)

    routes = [*(route(*item) for item in _SCREENS.items()), *(asset(*item) for item in _ASSETS.items())]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: failed, Exception: failed}), token, port)


async def _form(request: Request) -> ImmutableMultiDict[str, str] | None:
    if request.method != "POST":
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _FORM_BYTES:
            raise HTTPException(413, "that is far more text than a memory may hold; go back, and shorten it")
    try:
        return ImmutableMultiDict(parse_qsl(body.decode(errors="replace"), True, max_num_fields=_FORM_FIELDS))
    except ValueError:
        raise HTTPException(413, "that is too many at once; go back, and select fewer") from None


def _answer(page: Page, screen: Screen) -> Response:
    try:
        page.open()
        if page.is_post:
            try:
                if (action := _ACTIONS.get(page.field("do"))) is None:
                    raise InvalidEntry("the form did not say what to do; reload the page and retry")
                return action(page)
            except (FlytoMemoryError, OSError) as error:
                # The screen comes back with the reason, and with all that was typed.
                page.error = error
        return screen(page)
    except (FlytoMemoryError, OSError) as error:
        return page.failure(str(page.error or error), 404 if isinstance(error, NotFound) else 422)
