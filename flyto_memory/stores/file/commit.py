"""Puts a planned batch on the disk, together with its history record and its receipt."""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from flyto_memory.core.changes import Receipt
from flyto_memory.core.entry import File, revision_of
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.names import MEMORY_MD, is_memory
from flyto_memory.folder import journal
from flyto_memory.folder.history import History, Record, Version
from flyto_memory.folder.receipts import Receipts, without
from flyto_memory.folder.state import REMOVED_BY_ERASE, SCRUB, SYNC_NOTES
from flyto_memory.stores.gate import SYNC, PlannedBatch

if TYPE_CHECKING:
    from flyto_memory.stores.file.disk import Disk

_PRUNE_EVERY = 32
_PRUNE_AFTER_BYTES = 256 * 1024


def commit_to_disk(disk: Disk, batch: PlannedBatch) -> Receipt:
    folder, plan, request = disk.folder, batch.plan, batch.request
    history, receipts = History(folder), Receipts(folder)
    receipt = replace(batch.receipt, warnings=(*batch.receipt.warnings, *_back_up(disk, batch)))
    state: dict[str, File | None] = {}
    erased = set(plan.erased)
    if plan.writes or erased:
        number = max(history.ids(), default=0) + 1
        record = Record(number, disk.settings.now(), request.action, _versions(batch), plan.moves, request.tie)
        receipt = replace(receipt, batch=record.id)
        if erased:
            state.update(history.erase(record, erased, _erased_names(batch)))
            state.update(receipts.erase(erased))
            state.update({**dict.fromkeys(REMOVED_BY_ERASE), SCRUB: File(b"")})
        else:
            state[record.path] = record.to_file()
    if request.key:
        state.update(receipts.put(request.key, request.digest, without(receipt, erased)))
    removed = [path for path, file in plan.writes.items() if file is None]
    # A sync makes the folder of notes, so a folder that has never synced gets none.
    if (removed or erased) and request.action != SYNC and os.path.isdir(folder.join(SYNC_NOTES)):
        note = {"removed": removed, "erased": sorted(erased)}
        state[f"{SYNC_NOTES}{receipt.batch:08d}-{os.urandom(4).hex()}"] = File(json.dumps(note).encode())
    if not batch.writes and not state:
        return receipt

    journal.commit(folder, {**batch.writes, **state}, batch.before, SYNC_NOTES if request.action == SYNC else "")
    if receipt.batch == 1:
        disk.used(())  # starts the clock for ageing

    # A memory with no date in its header takes one from the mtime, which only the file knows.
    written = {path: item[0] for path, item in batch.memories.items() if item and item[0].created}
    paths = {_listed_as(disk, path) for path in batch.memories}
    disk.cache.use(lambda catalog: catalog.wrote(paths, written))
    if erased:
        disk.cache.scrub()
    size = sum(len(file.data) for file in state.values() if file)
    if (receipt.batch or 1) % _PRUNE_EVERY == 0 or size > _PRUNE_AFTER_BYTES:
        history.prune()
        receipts.prune()
    return receipt


def _listed_as(disk: Disk, path: str) -> str:
    with contextlib.suppress(FlytoMemoryError):
        if is_memory(real := disk.folder.resolve(path)):
            return real
    return path


def _versions(batch: PlannedBatch) -> list[Version]:
    return [
        Version(
            path,
            batch.plan.before[path],
            revision_of(file.data) if file else "",
            file.data if file and path == MEMORY_MD else b"",
        )
        for path, file in batch.plan.writes.items()
    ]


def _erased_names(batch: PlannedBatch) -> list[str]:
    names = []
    for path in batch.plan.erased:
        if file := batch.plan.before.get(path):
            with contextlib.suppress(FlytoMemoryError):
                names.append(read_entry(path, file.data).name)
    return names


def _back_up(disk: Disk, batch: PlannedBatch) -> list[str]:
    warnings = []
    for backupper in disk.settings.backuppers:
        for path in batch.plan.writes:
            if batch.plan.before[path] is None:
                continue
            try:
                backupper.backup(Path(disk.folder.join(disk.folder.resolve(path))))
            except Exception as error:
                disk.report("backup.failed", "warning", path=path, reason=type(error).__name__)
                warnings.append(
                    f"the backup of {path} failed ({type(error).__name__}); the change was made all the same"
                )
    return warnings
