"""History and undo over several layers. Batches in two folders that were one step end in the same tie, `#a1b2…`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from flyto_memory.core.changes import Receipt
from flyto_memory.core.errors import NotFound, ReadOnly
from flyto_memory.folder.history import Batch, History, Record
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.file.undo import reversal
from flyto_memory.stores.gate import apply_batch, rehearse
from flyto_memory.stores.layers.stack import LAYERS


class Part(NamedTuple):
    """One batch in one layer's history."""

    layer: str
    store: FileStore
    batch: int


def new_tie() -> str:
    return "#" + os.urandom(6).hex()


def untied(action: str) -> str:
    return action.partition(" #")[0]


@contextmanager
def holding(stores: Mapping[str, BaseStore]) -> Iterator[None]:
    """Locks these layers for writing, always nearest first, so that two writers cannot wait for each other."""
    for layer, store in stores.items():
        if store._settings.read_only:
            raise ReadOnly(f"the {layer} layer is read-only; nothing was changed")
    with ExitStack() as locks:
        for layer in sorted(stores, key=LAYERS.index):
            locks.enter_context(stores[layer]._backend.writing())
        yield


def history(layers: Mapping[str, FileStore], name: str | None, limit: int) -> list[tuple[str, Batch]]:
    """Each batch with its layer, newest first."""
    found: list[tuple[str, Batch]] = []
    missing = []
    for layer, store in layers.items():
        try:
            found += [(layer, batch) for batch in store.history(name=name, limit=limit)]
        except NotFound as error:
            missing.append(error)
    if len(missing) == len(layers):
        raise missing[0]
    return sorted(found, key=lambda item: item[1].time, reverse=True)[:limit] if len(layers) > 1 else found


def undo(layers: Mapping[str, FileStore], layer: str | None, batch: int | None) -> dict[str, Receipt]:
    """Reverts a batch and any that is tied to it, and gives each layer's receipt.

    With no layer it is the last batch anywhere, except that a sync of a farther layer is nobody's last step.
    """
    for store in layers.values():
        store._before_use()
    by_id = batch is not None
    if layer is None:
        last = {name: own for name, store in layers.items() if (own := _last(store, name == "project"))}
        layer = max(last, key=lambda name: last[name].time, default="project")
        batch = last[layer].id if last else None
    record = reversal(layers[layer]._disk, batch)[0]
    found = {layer: record.batch}
    if tie := record.action.removeprefix(untied(record.action)):
        halves = {name: half for name, store in layers.items() if name != layer and (half := _tied(store, tie))}
        if not (halves or by_id or layer == "project"):
            # Without the half that archived it, a promoted memory would be left in neither layer.
            raise NotFound(
                f"the last change is half of a step that was cut short or made in another project; run undo there, "
                f"or revert this half alone: flyto-memory undo {layer}:{record.id}"
            )
        found |= {name: half.batch for name, half in halves.items() if half.versions}
    # The later half goes back first, so that a memory that was moved is never in neither layer.
    names = sorted(found, key=lambda name: found[name].time, reverse=True)
    with holding({name: layers[name] for name in names}):
        receipts = revert([Part(name, layers[name], found[name].id) for name in names])
    return {name: layers[name]._after_write(receipt) for name, receipt in receipts.items()}


def _tied(store: FileStore, tie: str) -> Record | None:
    return next((record for record in History(store._disk.folder).records() if record.action.endswith(tie)), None)


def _last(store: FileStore, with_syncs: bool) -> Batch | None:
    records = History(store._disk.folder).records()
    return next((record.batch for record in records if with_syncs or record.action != "sync"), None)


def revert(parts: Sequence[Part]) -> dict[str, Receipt]:
    """Checks that every part can be undone, then undoes them in order. The caller holds their locks."""
    reversals = [(part, *reversal(part.store._disk, part.batch)) for part in parts]
    for part, _, changes in reversals[1:]:
        rehearse(part.store._disk, changes)
    tie = f" {new_tie()}" if len(parts) > 1 else ""
    return {
        part.layer: apply_batch(
            part.store._disk,
            changes,
            action=f"undo {record.id}{tie}",
            moves=[(target, source) for source, target in reversed(record.moves)],
        )
        for part, record, changes in reversals
    }
