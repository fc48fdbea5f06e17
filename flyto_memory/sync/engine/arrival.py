"""Brings the head's files into the folder, replacing only those that still equal their base."""

from __future__ import annotations

import os

from flyto_memory.core.changes import Put
from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import FlytoMemoryError, GuardRejected, RevisionConflict, UnsafePath
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import Tree, blob_id, differing, is_plain, place
from flyto_memory.sync.engine.replica import Replica
from flyto_memory.sync.local import check_arrival
from flyto_memory.sync.privacy import widens_scope, with_private_lines


def recover(replica: Replica) -> list[str]:
    """Records the last apply, even one cut short: each file that it replaced gets its new base. Returns their paths."""
    state, local = replica.state, replica.local
    if (journal := state.applying) is None:
        return []
    with local.locked():
        written, skipped = local.was_written(journal["key"]), local.notes().skipped
        replaced = [
            path
            for path, (_, on_disk) in journal["files"].items()
            if (written and path not in skipped) or _is_on_disk(replica, path, on_disk)
        ]
    for path in replaced:
        base, on_disk = journal["files"][path]
        place(state.bases, path, base)
        state.signatures.pop(path, None)
        if path == MEMORY_MD:
            state.memory_md = on_disk or blob_id(b"")
    if written:
        state.tombstones += journal["tombstones"]
    state.applied = journal["head"] if written and len(replaced) == len(journal["files"]) else None
    state.applying = None
    replica.save(bases_moved=True)
    return replaced


def _is_on_disk(replica: Replica, path: str, blob: str | None) -> bool:
    try:
        found = replica.local.read(path)
    except FlytoMemoryError:
        return False
    return (found and blob_id(found[0])) == blob


def bring_in(replica: Replica, *, most: int | None = None) -> list[str]:
    """Writes the head's changes into the folder, and returns their paths. More than `most` all wait for next time."""
    state, objects, local = replica.state, replica.objects, replica.local
    if state.applied == state.head:
        return []
    tree = objects.tree(state.head)
    notes = records.split(tree)
    paths = differing(tree, state.bases)
    if most is not None and len(paths) > most:
        return []
    before = (state.refused, state.conflicts, state.tombstones)
    if set(records.conflict_ids(notes)) != state.conflicts.keys():
        state.conflicts = {conflict.id: conflict.path for conflict in records.conflicts(objects, notes)}
    arriving = _load(replica, tree, paths)
    to_erase = _new_tombstones(replica, notes)
    times = records.read_times(objects, notes, [tree[path] for path in arriving if path in tree])
    published = objects.read(state.bases[MEMORY_MD]) if MEMORY_MD in arriving and MEMORY_MD in state.bases else b""

    erasing = set(to_erase.values())
    puts: list[Put] = []
    files: dict[str, tuple[str | None, str | None]] = {}
    complete = True
    with local.locked():
        for path in sorted({*arriving, *erasing}):
            try:
                steps = _plan(replica, path, arriving, published, times.get(tree.get(path, "")), path in erasing)
            except RevisionConflict:
                complete = False
            except FlytoMemoryError as error:
                state.refused[path], complete = str(error), False
            else:
                puts += steps
                if path in arriving:
                    files[path] = (tree.get(path), blob_id(steps[-1].data) if steps[-1].data is not None else None)
        if not puts:
            state.applied = state.head if complete else None
            if complete or before != (state.refused, state.conflicts, state.tombstones):
                replica.save()
            return []
        done = {put.path for put in puts}
        state.applying = {
            "key": f"sync-{os.urandom(8).hex()}",
            "files": files,
            "tombstones": [entry for entry, path in to_erase.items() if path in done],
            "head": state.head if complete else None,
        }
        replica.save()
        try:
            local.write(puts, state.applying["key"])
        except RevisionConflict:
            local.folder.report("sync.postponed", reason="a file was edited while the changes came in")
        return recover(replica)


def _load(replica: Replica, tree: Tree, paths: list[str]) -> dict[str, bytes | None]:
    """The bytes of each path that may be written here, or None to remove it. The others are noted as refused."""
    refused: dict[str, str] = {}

    def fit(path: str, data: bytes | None = None) -> bool:
        try:
            check_arrival(path, data)
            if not is_plain(tree.get(path, "")):
                raise UnsafePath("it is a symbolic link or a submodule")
        except FlytoMemoryError as error:
            refused[path.encode(errors="replace").decode()] = f"it stays on the remote: {error}"
            return False
        return True

    paths = [path for path in paths if fit(path)]
    blobs = replica.objects.read_many(tree[path] for path in paths if path in tree)
    arriving = {path: blobs.get(tree.get(path, "")) for path in paths}
    replica.state.refused = refused
    return {path: data for path, data in arriving.items() if fit(path, data)}


def _new_tombstones(replica: Replica, notes: Tree) -> dict[str, str]:
    """The path to erase for each tombstone that is new here. Those that concern nothing here count as carried out."""
    state, standing = replica.state, records.tombstones(notes)
    to_erase = {}
    for entry, path in records.erased_paths(replica.objects, standing.difference(state.tombstones)).items():
        try:
            check_arrival(path)
        except FlytoMemoryError:
            continue
        ours_alone = path in state.held and path not in state.bases
        if path != MEMORY_MD and not ours_alone:
            to_erase[entry] = path
    state.tombstones = sorted(standing - to_erase.keys())
    return to_erase


def _plan(
    replica: Replica, path: str, arriving: dict[str, bytes | None], published: bytes, mtime_ns: int | None, erase: bool
) -> list[Put]:
    """The writes for one path. Raises RevisionConflict if it has an uncommitted edit, and other errors to refuse it."""
    state = replica.state
    if path in state.held:
        raise RevisionConflict(path)
    found = replica.local.read(path, for_writing=True)
    old = found[0] if found else None
    committed = state.memory_md if path == MEMORY_MD else state.bases.get(path)
    if (blob_id(old or b"") if found or path == MEMORY_MD else None) != committed:
        raise RevisionConflict(path)
    data = arriving.get(path, old)
    if path == MEMORY_MD:
        data = with_private_lines(data or b"", old or b"", published, state.private) or None
    if state.shared and widens_scope(path, old, data):
        raise GuardRejected("the remote's version would share the memories of a private type; edit it here to agree")
    if data is not None and data != old:
        replica.local.guard(path, data, old)
    expect = revision_of(old) if old is not None else ""
    if not erase:
        return [Put(path, data, expect=expect, mtime_ns=mtime_ns, guarded=False)]
    # What was saved at this path after the erasure stays, without the history.
    kept = found[1].st_mtime_ns if found and data == old else mtime_ns
    again = [] if data is None else [Put(path, data, mtime_ns=kept, guarded=False)]
    return [Put(path, None, expect=expect, erase=True), *again]
