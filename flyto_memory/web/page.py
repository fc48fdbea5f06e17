"""`Page`: one request, with its project, its addresses and the ways to answer it."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from flyto_memory.core.changes import Receipt
from flyto_memory.core.errors import FlytoMemoryError, RevisionConflict, SecretDetected
from flyto_memory.core.secrets.scan import mask
from flyto_memory.stores.inner import inner
from flyto_memory.web.diffs import Stretch, compare
from flyto_memory.web.templating import Address, render
from flyto_memory.workspace.browse.details import handle_of
from flyto_memory.workspace.browse.inbox import Inbox
from flyto_memory.workspace.browse.lookout import Lookout
from flyto_memory.workspace.browse.projects import Opened, OpenProjects
from flyto_memory.workspace.browse.shelf import Shelf
from flyto_memory.workspace.workspace import Workspace

_KEPT_NOTICES = 50


class Notice(NamedTuple):
    """What an action did. `batches` has the "layer:id" of each batch that would undo it."""

    text: str
    warnings: tuple[str, ...] = ()
    batches: tuple[str, ...] = ()


class Notices(dict[str, Notice]):
    """The latest notices. An address holds only a key, so nobody can put words on the page by making a link."""

    def add(self, notice: Notice) -> str:
        for old in [*self][:-_KEPT_NOTICES]:
            self.pop(old, None)
        self[key := secrets.token_hex(4)] = notice
        return key


class Site(NamedTuple):
    """What all requests share. Each address starts with `base`."""

    projects: OpenProjects
    base: str
    notices: Notices


class Page:
    """`error` is why the posted form was refused. `mask` hides secrets, whether or not the user asked to `reveal`."""

    def __init__(self, site: Site, request: Request, form: ImmutableMultiDict[str, str] | None = None) -> None:
        self.site, self.query, self.route = site, request.query_params, request.path_params
        self.is_post, self.form = form is not None, form or ImmutableMultiDict[str, str]()
        self.error: Exception | None = None
        self.opened: Opened | None = None
        self.reveal = self.query.get("reveal") == "1"
        self.notice = site.notices.get(self.query.get("done", ""))
        self.mask: Callable[[str], str] = mask
        self.has_masked = False
        self._path = quote(request.scope["path"])

    def open(self) -> None:
        if "project" in self.route:
            opened = self.site.projects.get(self.route["project"])
            # A project whose settings are broken raises here, and its failure is shown with no project.
            self.mask, self.opened = lru_cache(maxsize=None)(inner(opened.workspace.own).mask), opened

    @property
    def workspace(self) -> Workspace:
        assert self.opened
        return self.opened.workspace

    @property
    def shelf(self) -> Shelf:
        assert self.opened
        return self.opened.shelf

    @property
    def inbox(self) -> Inbox:
        assert self.opened
        return self.opened.inbox

    @property
    def lookout(self) -> Lookout:
        assert self.opened
        return self.opened.lookout

    def compare(self, old: bytes | str | None, new: bytes | str | None) -> list[Stretch]:
        return compare(old, new, self.shown)

    def field(self, name: str) -> str:
        return self.form.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        """A whole number from the address."""
        text = self.query.get(name, "")
        return int(text) if text.removeprefix("-").isdecimal() and len(text) < 6 else default

    def shown(self, text: str) -> str:
        """`text` as the user may see it. Every text in a template passes through this."""
        masked = self.mask(text)
        self.has_masked = self.has_masked or masked != text
        return text if self.reveal else masked

    def url(self, screen: str = "", project: str | None = None, /, **query: object) -> Address:
        """The address of one of a project's screens."""
        project = project or (self.opened.project if self.opened else self.site.projects.home).id
        return _with_query(f"{self.site.base}/p/{project}/{screen}", query)

    def site_url(self, path: str) -> Address:
        return Address(f"{self.site.base}/{path}")

    def projects_url(self, **query: object) -> Address:
        return _with_query(f"{self.site.base}/projects", query)

    def memory_url(self, layer: str, path: str | None, project: str | None = None, /, **query: object) -> Address:
        return self.url(f"m/{layer}/{quote(self.handle(path), errors='replace')}", project, **query)

    def handle(self, path: str | None) -> str:
        return handle_of(path or "", self.mask)

    def here(self, **changes: object) -> Address:
        """This address, with some of its query changed. None leaves a key out."""
        return _with_query(self._path, {**self.query, "done": None, **changes})

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        if self.error and status == 200:
            status = 409 if isinstance(self.error, RevisionConflict) else 422
        finding = self.error.finding if isinstance(self.error, SecretDetected) else ""
        waiting = 0
        # The inbox itself says why it cannot be read.
        with contextlib.suppress(FlytoMemoryError, OSError):
            waiting = self.inbox.count(fresh=bool(self.notice)) if self.opened else 0
        text = render(template, self.shown, {"page": self, "waiting": waiting, "finding": finding, **values})
        return Response(text.encode(errors="replace"), status, media_type="text/html")

    def failure(self, reason: str, status: int) -> Response:
        typed = self.field("content") or self.field("text")
        self.error = None
        return self.render("failure.html", status, reason=reason, status_code=status, typed=typed)

    def done(
        self,
        text: str,
        receipts: Mapping[str, Receipt] | Sequence[tuple[str, Receipt]] = (),
        to: str | None = None,
        warnings: Iterable[str] = (),
    ) -> Response:
        """Goes on `to` an address, by default this one, and says there what was done. `receipts` are by layer."""
        pairs = [*receipts.items()] if isinstance(receipts, Mapping) else receipts
        warned = (*warnings, *(warning for _, receipt in pairs for warning in receipt.warnings))
        batches = tuple(f"{layer}:{receipt.batch}" for layer, receipt in pairs if receipt.batch)
        key, to = self.site.notices.add(Notice(text, warned, batches)), to or self.here()
        return RedirectResponse(f"{to}{'&' if '?' in to else '?'}done={key}", 303)


def _with_query(path: str, query: Mapping[str, object]) -> Address:
    text = urlencode({key: value for key, value in query.items() if value}, errors="replace")
    return Address(f"{path}?{text}" if text else path)
