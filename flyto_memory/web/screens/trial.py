"""Tries a prompt, a command, a path or an error, and mends a miss."""

from __future__ import annotations

from starlette.responses import Response

from flyto_memory.web.page import Page
from flyto_memory.web.screens.actions import chosen
from flyto_memory.workspace.browse.drafts import add_trigger
from flyto_memory.workspace.browse.shelf import Choice
from flyto_memory.workspace.browse.trial import KINDS, try_out

_MOST_FOUND = 6


def _kind(page: Page) -> str:
    return kind if (kind := page.query.get("kind", "")) in KINDS else "prompt"


def show(page: Page) -> Response:
    kind, text, wanted = _kind(page), page.query.get("q", "").strip(), page.query.get("find", "").strip()
    trial = try_out(page.workspace, page.shelf, kind, text) if text else None
    found = page.shelf.find(Choice(wanted), _MOST_FOUND)[:_MOST_FOUND] if wanted else []
    return page.render("trial.html", kind=kind, text=text, trial=trial, wanted=wanted, found=found)


def _add_cue(page: Page) -> Response:
    layer, entry = chosen(page)[0][:2]
    receipt = add_trigger(page.workspace.layer(layer), entry, KINDS[_kind(page)], page.field("cue"))
    text = f"Added it to “{entry.name}”" if receipt.paths else f"“{entry.name}” has that already"
    return page.done(text, {layer: receipt}, page.here(find=None))


ACTIONS = {"add-cue": _add_cue}
