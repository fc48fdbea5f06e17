"""Takes a memory out of the commits that wait for a shared remote, when it has become private since."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import place
from flyto_memory.sync.engine.replica import Replica
from flyto_memory.sync.privacy import PRIVATE


def waiting_private(replica: Replica, held: Mapping[str, str]) -> list[str]:
    """The private files of which the next push would send an earlier version."""
    state = replica.state
    paths = [path for path in state.unpushed if held.get(path) == PRIVATE] if state.tip else []
    head = replica.objects.tree(state.head) if paths else {}
    return [path for path in paths if path in head]


def withdraw(replica: Replica, paths: Collection[str]) -> None:
    """Replaces the waiting commits with one, in which these files are as the remote has them."""
    state, objects = replica.state, replica.objects
    tree, sent = objects.tree(state.head), objects.tree(state.tip)
    for path in paths:
        # A file that never saw the head's version gets no base, so that releasing it can revert nobody's edit.
        place(state.bases, path, sent.get(path) if state.bases.get(path) == tree.get(path) else None)
        place(tree, path, sent.get(path))
    published = set(records.conflict_ids(sent))
    for conflict in records.conflicts(objects, tree):
        if conflict.path in paths and conflict.id not in published:
            records.close_conflict(tree, conflict)
    needed = set(tree.values())
    state.unsent = [name for name in (*state.unsent, *objects.created) if name in needed]
    objects.created.clear()
    replica.move(replica.commit(tree, [state.tip], "Save"), state.tip)
    state.applied = None
