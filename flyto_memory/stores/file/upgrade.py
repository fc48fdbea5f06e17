"""Rewrites the memories of an older format version in the current one."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from flyto_memory.core.changes import Put
from flyto_memory.core.entry import revision_of
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.migrations import STEPS, migrate
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner

_BATCH = 500


def upgrade(store: OwnStore, steps: Mapping[int, Callable[[Document], None]] = STEPS, batch: int = _BATCH) -> int:
    """Migrates the files that need it, and counts them. Each is one write, so a run that was killed can resume."""
    changes = []
    for entry in [*store.list(include_expired=True), *store.list(archived=True)] if steps else ():
        if entry.path and (file := inner(store).backend.read(entry.path)):
            document = Document(file.data)
            if migrate(document, steps):
                data, expect = document.to_bytes(), revision_of(file.data)
                changes.append(Put(entry.path, data, expect=expect, mtime_ns=file.mtime_ns, guarded=False))
    for start in range(0, len(changes), batch):
        inner(store).write(WriteRequest(changes[start : start + batch], action="migrate"))
    return len(changes)
