"""Acts on several memories at once, as one batch. A memory that changed since it was listed stops it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from flyto_memory.core.changes import Archive, Change, Delete, Put, Receipt, Restore
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry, RevisionConflict
from flyto_memory.workspace.browse.details import memory_at
from flyto_memory.workspace.browse.shelf import Row
from flyto_memory.workspace.care.batches import apply_changes, header_change
from flyto_memory.workspace.workspace import Workspace


def selected(workspace: Workspace, items: Iterable[str]) -> list[Row]:
    """The memories that these items name, each as "layer:revision:path"."""
    rows = []
    for item in dict.fromkeys(items):
        layer, _, rest = item.partition(":")
        revision, _, handle = rest.partition(":")
        entry = memory_at(workspace, layer, handle)
        if entry.revision != revision:
            raise RevisionConflict(f'"{entry.name}" changed since it was shown, so nothing was done; look at it again')
        rows.append(Row(layer, entry))
    if not rows:
        raise InvalidEntry("nothing is selected; tick the memories first")
    return rows


def apply_step(workspace: Workspace, step: str, rows: Sequence[Row]) -> dict[str, Receipt]:
    """Does "pin", "unpin", "archive", "restore" or "delete" to all or none. The receipt is under the layer to undo."""

    def change(layer: str, entry: Entry) -> Change | Put:
        if step in ("pin", "unpin"):
            return header_change(workspace, layer, replace(entry, pinned=step == "pin"))
        if step == "restore":
            return Restore(entry.path or "")
        return (Delete if step == "delete" else Archive)(entry.path or "", expect=entry.revision)

    changes = [(row.layer, change(row.layer, row.entry)) for row in rows]
    return {rows[0].layer: apply_changes(workspace, changes, step).receipt}


def name_among_layers(workspace: Workspace, row: Row) -> str:
    """What leads `promote` and `propose` to exactly this memory, when they take the nearest that fits."""
    for name in (row.entry.path or "", row.entry.name):
        found = workspace.layered.get(name) or workspace.layered.get(name, include_expired=True)
        if found and found.revision == row.entry.revision:
            return name
    raise InvalidEntry(f'"{row.entry.name}" is archived, or a nearer layer hides it; restore or rename it first')
