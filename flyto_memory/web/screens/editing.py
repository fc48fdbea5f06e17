"""The forms that create, edit and rename a memory. One that is refused comes back with all that was typed."""

from __future__ import annotations

import json
from typing import Any

from starlette.responses import Response

from flyto_memory.core.changes import Rename
from flyto_memory.core.encoding import decode
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry, NotFound, RevisionConflict
from flyto_memory.core.types.registry import DEFAULT_TYPE
from flyto_memory.web.page import Page
from flyto_memory.web.screens.actions import chosen
from flyto_memory.workspace.browse import drafts, files
from flyto_memory.workspace.browse.details import memory_at, path_of
from flyto_memory.workspace.browse.shelf import Row


def show_new(page: Page) -> Response:
    blank = drafts.draft_of(Entry(page.query.get("name", ""), type=DEFAULT_TYPE, recall_when=page.query.getlist("cue")))
    return _form(page, drafts.as_typed(page.form) if page.is_post else blank)


def _form(page: Page, draft: drafts.Draft, row: Row | None = None, **values: Any) -> Response:
    store = page.workspace.store_for(row.layer if row else None)
    values = {"base": "", "revision": "", "differences": [], "clashes": [], **values}
    return page.render("edit.html", draft=draft, row=row, types=store.types.all(), **values)


def show_edit(page: Page) -> Response:
    layer, is_refused = page.route["layer"], page.field("do") in ("save", "create")
    try:
        entry = memory_at(page.workspace, layer, page.route["path"])
    except NotFound:
        if not is_refused:
            raise
        if page.field("do") == "save":
            page.error = NotFound("this memory was renamed, archived or deleted meanwhile; save your text as a new one")
        return show_new(page)
    row, now = Row(layer, entry), drafts.draft_of(entry)
    has_secret = any(page.shown(text) != text for text in now.values())
    if not is_refused:
        if has_secret:
            return page.render("secret.html", row=row, name=entry.name)
        return _form(page, now, row, base=json.dumps(now), revision=entry.revision)
    mine = drafts.as_typed(page.form)
    if page.field("revision") == entry.revision:
        return _form(page, mine, row, base=page.field("base"), revision=entry.revision)
    page.error = RevisionConflict("this memory changed while you were editing it, so nothing is saved yet")
    base = _base(page)
    # A merge would put the newer version's secret in the form.
    merged, clashes = (mine, [*drafts.FIELDS]) if has_secret else drafts.carry_over(base, mine, now)
    differences = [(key, page.compare(now[key], mine[key])) for key in drafts.FIELDS if now[key] != mine[key]]
    return _form(
        page,
        merged,
        row,
        base=page.field("base") if has_secret else json.dumps(now),
        revision=entry.revision,
        differences=differences,
        clashes=[key for key in clashes if now[key] != mine[key]],
    )


def _base(page: Page) -> drafts.Draft:
    """The texts that the form began with."""
    try:
        return drafts.as_typed(json.loads(page.field("base")))
    except (ValueError, AttributeError, TypeError, RecursionError):
        return drafts.as_typed({})


def show_file(page: Page) -> Response:
    layer = page.route["layer"]
    store = page.workspace.layer(layer)
    data = files.read_file(store, path := path_of(store, page.route["path"]))
    text, revision, difference = decode(data)[0], files.revision_in(data), None
    if page.field("do") == "save-file":
        difference = page.compare(data, page.field("text")) if page.field("revision") != revision else None
        text = page.field("text")
    elif page.shown(text) != text:
        return page.render("secret.html", row=None, name=path)
    return page.render("file.html", layer=layer, path=path, text=text, revision=revision, difference=difference)


def _place(page: Page) -> tuple[str, str]:
    if "path" not in page.route:
        raise InvalidEntry("that can only be done on a memory's own page")
    return page.route["layer"], page.route["path"]


def _back(page: Page, layer: str, path: str | None) -> str:
    return page.url("inbox") if page.query.get("from") == "inbox" else page.memory_url(layer, path)


def _create(page: Page) -> Response:
    receipt = drafts.create(page.workspace.store_for(page.field("layer") or None), drafts.as_typed(page.form))
    layer = page.field("layer") or page.workspace.layered.layer_of(receipt.entry) or "project"
    return page.done(f"Saved “{receipt.entry.name}”", {layer: receipt}, page.memory_url(layer, receipt.entry.path))


def _save(page: Page) -> Response:
    layer, handle = _place(page)
    entry = memory_at(page.workspace, layer, handle)
    receipt = drafts.update(page.workspace.layer(layer), entry, drafts.as_typed(page.form), page.field("revision"))
    saved = receipt.entries[-1]
    text = f"Saved “{saved.name}”" if receipt.paths else "Nothing had changed"
    return page.done(text, {layer: receipt}, _back(page, layer, saved.path))


def _save_file(page: Page) -> Response:
    layer, handle = _place(page)
    store = page.workspace.layer(layer)
    receipt = files.save_file(store, path := path_of(store, handle), page.field("text"), page.field("revision"))
    text = f"Saved {path}" if receipt.paths else "Nothing had changed"
    return page.done(text, {layer: receipt}, _back(page, layer, path))


def _rename(page: Page) -> Response:
    layer, entry = chosen(page)[0][:2]
    receipt = page.workspace.layer(layer).apply([Rename(entry.path or "", page.field("name"), expect=entry.revision)])
    return page.done(f"Renamed to “{receipt.entry.name}”", {layer: receipt}, page.memory_url(layer, receipt.entry.path))


ACTIONS = {"create": _create, "save": _save, "save-file": _save_file, "rename": _rename}
