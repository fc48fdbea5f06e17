"""Imports records in batches, each record failing alone, and reports what became of each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from flyto_memory.core.errors import GuardRejected, InvalidEntry, RevisionConflict, SecretDetected, UnsafePath
from flyto_memory.editor.transfer.building import Added, Builder, Ready
from flyto_memory.editor.transfer.ledger import ACTION, Ledger
from flyto_memory.editor.transfer.record import Found, ImportRecord, Item, Remark, Skip
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner

# Few enough that other writers get their turn at the lock, and enough that most imports are one batch to undo.
BATCH = 2000
_REFUSALS = (GuardRejected, InvalidEntry, RevisionConflict, UnsafePath)


@dataclass
class Report:
    """What an import did. `batches` are the ids for `undo`, oldest first."""

    added: list[Added] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    batches: list[int] = field(default_factory=list)
    updated: list[Added] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)

    def count(self, ready: Iterable[Ready]) -> None:
        for one in ready:
            (self.updated if one.put.expect else self.added).append(one.added)


def import_records(
    store: FileStore,
    records: Iterable[Item],
    *,
    type: str | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Adds the new records and updates the changed; `type` is for those with none. A second run finishes a first."""
    items = list(records)
    report = Report(found=[item for item in items if isinstance(item, Found)])
    report.warnings += [item.text for item in items if isinstance(item, Remark)]
    found = [item for item in items if isinstance(item, ImportRecord | Skip)]
    builder = Builder(store, found, type, report.warnings)
    for start in range(0, len(found), BATCH):
        progress(start, len(found))
        ready = []
        for at, record in enumerate(found[start : start + BATCH], start):
            try:
                outcome = record if isinstance(record, Skip) else builder.build(at, record)
            except _REFUSALS as error:
                outcome = Skip(record.where, _reason(error))
            if isinstance(outcome, Skip):
                report.skipped.append(outcome)
            else:
                ready.append(outcome)
        if dry_run:
            report.count(ready)
        elif ready:
            _commit(store, ready, report, builder.ledger, last=start + BATCH >= len(found))
    if not dry_run:
        builder.ledger.save()
    progress(len(found), len(found))
    report.warnings[:] = dict.fromkeys(report.warnings)
    return report


def _commit(store: FileStore, ready: Sequence[Ready], report: Report, ledger: Ledger, *, last: bool) -> None:
    try:
        receipt = inner(store).write(WriteRequest([one.put for one in ready], action=ACTION))
    except _REFUSALS as error:
        # A batch is all or nothing, so halving it finds the record that only the gate could refuse.
        if half := len(ready) // 2:
            _commit(store, ready[:half], report, ledger, last=False)
            _commit(store, ready[half:], report, ledger, last=last)
        else:
            report.skipped.append(Skip(ready[0].added.where, _reason(error)))
        return
    report.count(ready)
    ledger.rows.update((one.put.path, one.row) for one in ready if one.row.origin)
    report.batches += filter(None, [receipt.batch])
    # Only the last batch's warnings still describe the store.
    report.warnings += receipt.warnings if last else ()


def _reason(error: Exception) -> str:
    if isinstance(error, SecretDetected):
        allow = f"flyto-memory config add secrets.allow {error.finding}"
        return f"it holds a secret ({error.rule}); take that out, or if it is harmless run: {allow}"
    return str(error)
