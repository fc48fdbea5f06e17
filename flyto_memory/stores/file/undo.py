"""Lists a folder's history, and works out the changes that revert one batch."""

from __future__ import annotations

from flyto_memory.core.changes import Put
from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import NotFound, RevisionConflict
from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.core.memory_md.hand_lines import revert_lines
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.folder.history import Batch, History, Record, Version
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.disk import Disk


def batches(disk: Disk, path: str | None, limit: int | None) -> list[Batch]:
    found: list[Batch] = []
    paths = {path}
    for record in History(disk.folder).records():
        if limit is not None and len(found) >= limit:
            break
        if path is None or not paths.isdisjoint(record.batch.paths):
            found.append(record.batch)
        paths.update(source for source, target in reversed(record.moves) if target in paths)
    return found


def reversal(disk: Disk, batch: int | None) -> tuple[Record, WriteRequest]:
    """A batch, by default the last, and the write that reverts it. That write never overwrites a later edit."""
    history = History(disk.folder)
    record = history.read(max(history.ids(), default=0) if batch is None else batch)
    if record is None:
        raise NotFound("there is nothing to undo" if batch is None else f"batch {batch} is not in the history")
    if not record.versions:
        raise NotFound(f"batch {record.id} cannot be undone: what it changed was erased by a delete")
    changes = []
    for version in record.versions:
        path, before = version.path, version.before
        now = disk.read(path)
        if path == MEMORY_MD:
            changes.append(_revert_memory_md(record, version, hand_bytes(now.data) if now else b""))
        elif (revision_of(now.data) if now else "") != version.after:
            raise _edited_since(record, path)
        elif before is None:
            changes.append(Put(path, None, expect=version.after))
        else:
            data, mtime_ns, mode = before
            changes.append(Put(path, data, expect=version.after, mtime_ns=mtime_ns, mode=mode, guarded=False))
    moves = [(target, source) for source, target in reversed(record.moves)]
    return record, WriteRequest(changes, action=f"undo {record.id}", moves=moves)


def _revert_memory_md(record: Record, version: Version, now: bytes) -> Put:
    data = version.before.data if version.before else b""
    if now != version.text_after:
        text, form = decode(now)
        reverted = revert_lines(decode(data)[0], decode(version.text_after)[0], text, form.eol)
        if reverted is None:
            raise _edited_since(record, MEMORY_MD)
        data = encode(reverted, form)
    return Put(MEMORY_MD, data or None, expect=revision_of(now) if now else "", guarded=False)


def _edited_since(record: Record, path: str) -> RevisionConflict:
    return RevisionConflict(
        f"{path} changed after batch {record.id}, so nothing was undone; undo the later change first"
    )
