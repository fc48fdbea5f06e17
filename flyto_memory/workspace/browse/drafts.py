"""A memory as the texts of a form: how to save them, and how to carry them over a change that came in between."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flyto_memory.core.changes import Add, Change, Receipt, Rename, Update
from flyto_memory.core.entry import Entry, format_date
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.stores.base import OwnStore
from flyto_memory.sync.merge.lines import merge_lines

FIELDS = ("name", "description", "type", "tags", *TRIGGERS, "pinned", "expires", "content")
Draft = Mapping[str, str]
"""A text for each of `FIELDS`. Tags have commas between them, and the other lists a line for each item."""


def draft_of(entry: Entry) -> dict[str, str]:
    return as_typed(
        {
            "name": entry.name,
            "description": " ".join(entry.description.splitlines()),
            "type": entry.type or "",
            "tags": ", ".join(entry.tags),
            **{key: "\n".join(getattr(entry, key)) for key in TRIGGERS},
            "pinned": "yes" if entry.pinned else "",
            "expires": format_date(entry.expires).removesuffix("T00:00:00Z") if entry.expires else "",
            "content": entry.content,
        }
    )


def as_typed(texts: Mapping[str, str]) -> dict[str, str]:
    """The draft among `texts`, without the differences that a trip through a form makes."""
    return {key: texts.get(key, "").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd") for key in FIELDS}


def _value(key: str, text: str) -> Any:
    if key == "tags":
        return [tag.strip() for tag in text.split(",") if tag.strip()]
    if key in TRIGGERS:
        return [line for line in text.split("\n") if line.strip()]
    if key == "description":
        return " ".join(filter(None, map(str.strip, text.split("\n"))))
    if key == "expires":
        try:
            return parse_date(text.strip()) if text.strip() else None
        except ValueError as error:
            raise InvalidEntry(f"the expiry was not understood: {error}") from None
    return {"pinned": bool(text), "content": text.rstrip("\n"), "type": text or None}.get(key, text.strip())


def create(store: OwnStore, draft: Draft) -> Receipt:
    """Saves a new memory. A name that is taken is refused, and never replaced."""
    return store.apply([Add(Entry(**{key: _value(key, draft[key]) for key in FIELDS}))])


def update(store: OwnStore, entry: Entry, draft: Draft, revision: str) -> Receipt:
    """Writes the fields that differ from `entry`, if it still has the `revision` that the draft began from."""
    before = draft_of(entry)
    values = {key: _value(key, draft[key]) for key in FIELDS if draft[key] != before[key]}
    name = values.pop("name", entry.name)
    changes: list[Change] = [Update(replace(entry, **values), expect=revision)]
    if name != entry.name:
        changes.append(Rename(entry.path or "", name))
    return store.apply(changes)


def carry_over(base: Draft, mine: Draft, newer: Draft) -> tuple[dict[str, str], list[str]]:
    """`mine` with what `newer` changed since `base`, and the fields where they clash. There, `mine` stands."""
    merged, clashes = {}, []
    for key in FIELDS:
        pieces = merge_lines(*(draft[key].split("\n") for draft in (base, mine, newer)))
        lines = (line for piece in pieces for line in ([piece] if isinstance(piece, str) else piece.local))
        merged[key] = "\n".join(lines)
        if not all(isinstance(piece, str) for piece in pieces):
            clashes.append(key)
    return merged, clashes


def add_trigger(store: OwnStore, entry: Entry, key: str, text: str) -> Receipt:
    """Adds one cue, path, command or error to a memory. Its age stays."""
    if key not in TRIGGERS or not text.strip():
        raise InvalidEntry("nothing was added; type the words that should bring this memory back")
    values: dict[str, Any] = {key: [*getattr(entry, key), text]}
    return store.apply([Update(replace(entry, **values), expect=entry.revision)])
