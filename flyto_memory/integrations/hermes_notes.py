"""Mirrors the notes of Hermes' own memory tool, so that they can be searched, synced and recalled by other agents."""

from __future__ import annotations

import os
from dataclasses import replace

from flyto_memory.core.changes import Add, Archive, Update
from flyto_memory.core.entry import Entry
from flyto_memory.core.escaping import one_line
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner

SOURCE = "hermes"


def mirror(store: OwnStore, action: str, target: str, content: str, old_text: str) -> None:
    """Follows one "add", "replace" or "remove". Hermes names the old note by a part of its text."""
    kind, content, old_text = "user" if target == "user" else "project", content.strip(), old_text.strip()
    notes = [entry for entry in store.list(type=kind) if entry.source == SOURCE]
    part = "" if action == "add" else old_text or (content if action == "remove" else "")
    found = [note for note in notes if part and part in note.content]
    old = found[0] if len(found) == 1 else None
    is_new = action != "remove" and content and all(note.content != content for note in notes)
    if old and not is_new and (action == "remove" or old.content != content):
        store.apply([Archive(old.path or old.name, reason="removed in Hermes", expect=old.revision)])
    elif is_new:
        description = one_line(inner(store).mask(content), 150)
        # The name says nothing that an edit could make untrue.
        name = f"Hermes note {os.urandom(4).hex()}"
        new = replace(old or Entry(name, type=kind, source=SOURCE), description=description, content=content)
        store.apply([Update(new, expect=old.revision) if old else Add(new)])
