"""Records evidence for the memories that cite code and have none, such as those that an agent or an import wrote."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from flyto_memory.core.changes import Put, Receipt
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.recall.freshness.citing import cite
from flyto_memory.recall.freshness.refs import parse_ref
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.stack import SHARED
from flyto_memory.workspace.care.batches import header_change
from flyto_memory.workspace.checks import rooted_layers
from flyto_memory.workspace.workspace import Workspace


class Recorded(NamedTuple):
    """The memories of one layer that gained evidence. The receipt's warnings name those that could not."""

    layer: str
    entries: list[Entry]
    receipt: Receipt


def record_missing(workspace: Workspace, only: str | None = None) -> list[Recorded]:
    """One batch for each layer, which changes no memory's age. A team's layer is changed only when it is named."""
    recorded = []
    for layer, store, root in rooted_layers(workspace, only):
        if layer in SHARED and only is None:
            continue
        puts: dict[Entry, Put] = {}
        skipped = []
        for entry in store.list():
            if has_evidence(entry) or (cited := cite(entry, None, root)) == entry:
                continue
            try:
                puts[cited] = header_change(workspace, layer, cited)
            except InvalidEntry as error:
                skipped.append(f"{entry.path} got no evidence: {error}")
        receipt = inner(store).write(WriteRequest([*puts.values()], action="verify")) if puts else Receipt()
        recorded.append(Recorded(layer, list(puts), replace(receipt, warnings=(*skipped, *receipt.warnings))))
    return recorded


def has_evidence(entry: Entry) -> bool:
    """Whether a file's hash is on record. People also write bare paths and tickets in `refs`."""
    return any(ref and ref.digest for ref in map(parse_ref, entry.refs))
