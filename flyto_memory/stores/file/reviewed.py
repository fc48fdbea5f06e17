"""Keeps the review book in step with a batch."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from flyto_memory.core.entry import File
from flyto_memory.folder.history import Record
from flyto_memory.folder.paths import Folder
from flyto_memory.stores.gate import SYNC, PlannedBatch
from flyto_memory.sync.review import tracking
from flyto_memory.sync.review.book import Book

if TYPE_CHECKING:
    from flyto_memory.folder.erasure import Erasure

_FOR_AN_AGENT = "the change works on this machine now, and reaches the team once the user has reviewed it"
_FOR_A_PERSON = "it has an agent's change that nobody has approved, so it stays here; see flyto-memory review"


class Tracked:
    """`record` is the batch's, with what an undo needs in order to make its files wait again."""

    def __init__(self, folder: Folder, batch: PlannedBatch, record: Record) -> None:
        self._book = book = Book(folder)
        request, after = batch.request, batch.plan.writes
        self.record = replace(record, waited=tracking.waiting_before(book, record))
        self.warnings: list[str] = []
        if request.action == SYNC:
            tracking.track_arrival(book, record, after)
            return
        waiting = tracking.track_change(book, record, after, request.returning, as_one=len(request.changes) == 1)
        if waiting and book.head.get("marked") and not batch.plan.erased:
            by_agent = record.author and record.author.agent
            self.warnings = [_FOR_AN_AGENT] if by_agent else [f"{p}: {_FOR_A_PERSON}" for p in waiting if after[p]]

    def erase(self, erasure: Erasure) -> None:
        tracking.forget_erased(self._book, erasure.paths, erasure.revisions, erasure.unlinked)

    def writes(self) -> dict[str, File | None]:
        return self._book.writes()
