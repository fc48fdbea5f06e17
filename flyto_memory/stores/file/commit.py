"""Puts a planned batch on the disk, together with its history record and its receipt."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from flyto_memory.core.authors import Author, acting_agent
from flyto_memory.core.changes import Receipt
from flyto_memory.core.entry import Entry, File, revision_of
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import ARCHIVE, MEMORY_MD, is_memory
from flyto_memory.folder import journal
from flyto_memory.folder.activity import log
from flyto_memory.folder.activity.batches import line_of
from flyto_memory.folder.history import History, Record, Version
from flyto_memory.folder.ownership import hand_back
from flyto_memory.folder.receipts import Receipts
from flyto_memory.folder.state import REVIEW, SYNC_NOTES, key_of
from flyto_memory.stores.file.private_marks import mark_private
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
    erased: Collection[str] = ()
    revisions: Collection[str] = ()
    stored, line = receipt, None
    if plan.writes or plan.erased:
        number, now = max(history.ids(), default=0) + 1, disk.settings.now()
        partners = [other for other in request.folders if other != folder.root]
        record = Record(number, now, request.action, _versions(batch), plan.moves, request.tie, partners)
        record = replace(record, author=_author(disk, request.action), tip=request.tip)
        receipt, tracked = replace(receipt, batch=record.id), None
        if (record.author and record.author.agent) or request.returning or os.path.isdir(folder.join(REVIEW)):
            from flyto_memory.stores.file.reviewed import Tracked

            tracked = Tracked(folder, batch, record)
            record, receipt = tracked.record, replace(receipt, warnings=(*receipt.warnings, *tracked.warnings))
        stored = receipt
        line = line_of(record, _written(batch), acting_agent())
        if plan.erased:
            from flyto_memory.folder.erasure import Erasure

            erasure = Erasure(folder, record)
            if tracked:
                tracked.erase(erasure)
            # Before the commit, so that a crash cannot leave the records of a memory that has gone.
            log.erase(folder, erasure.covers)
            state.update(erasure.writes)
            erased, revisions, stored = erasure.paths, erasure.revisions, erasure.scrub(receipt)
        else:
            state[record.path] = record.to_file()
        state.update(tracked.writes() if tracked else ())
    if batch.memories or erased:
        state.update(mark_private(disk, batch, erased))
    if request.key:
        state.update(receipts.put(request.key, request.digest, stored))
    removed = [path for path, file in plan.writes.items() if file is None]
    # A sync makes the folder of notes, so a folder that has never synced gets none.
    if (removed or erased) and request.action != SYNC and os.path.isdir(folder.join(SYNC_NOTES)):
        # With the history gone, only the revisions tell a sync with no bases whether others have edited it since.
        note = {"removed": sorted(map(key_of, [*removed, *revisions])), "erased": sorted(map(key_of, erased))}
        state[f"{SYNC_NOTES}{receipt.batch:08d}-{os.urandom(4).hex()}"] = File(json.dumps(note).encode())
    if not batch.writes and not state:
        return receipt

    journal.commit(folder, {**batch.writes, **state}, batch.before, SYNC_NOTES if request.action == SYNC else "")
    if line:
        log.append(folder, line)
    hand_back(folder, [path for path in batch.writes if batch.before[path] is None])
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


def _written(batch: PlannedBatch) -> dict[str, Entry]:
    """By path, the memories that the batch is about: not those in which it only mends a link."""
    plan = batch.plan
    paths = [*(entry.path or "" for entry in plan.entries), *(target for _, target in plan.moves)]
    written = (path for path in (paths if plan.entries else plan.writes) if plan.writes.get(path))
    memories = (path for path in written if is_memory(path) or path.startswith(ARCHIVE))
    return {path: entry for path in memories if (entry := plan.entry_at(path))}


def _author(disk: Disk, action: str) -> Author | None:
    """Who is writing. A sync writes for others, and the branch names them."""
    if action == SYNC:
        return None
    settings = disk.settings
    person = settings.signer(settings.cwd or settings.project or disk.folder.root) if settings.signer else Author()
    return person._replace(agent=acting_agent())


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
