"""Merges two trees file by file, and applies the conflict policy to what is left."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial

from flyto_memory.core.entry import format_date
from flyto_memory.core.names import MEMORY_BYTES, MEMORY_MD, fold, free_path, is_stored
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import Objects, Tree, blob_id, differing, is_plain, place
from flyto_memory.sync.commits.records import Conflict
from flyto_memory.sync.merge.files import Merged, merge_file
from flyto_memory.sync.policy import ConflictPolicy

_KEPT = {
    ConflictPolicy.LOCAL_WINS: "local",
    ConflictPolicy.SERVER_WINS: "remote",
    ConflictPolicy.MERGE: "both",
    ConflictPolicy.FAIL: "none",
}

Choices = Mapping[str, Sequence[str]]
"""What `resolve` picked for a path: [local blob, remote blob, chosen blob]. Empty ids mean the local side as it is."""
Sides = Callable[[str, str, str], tuple[str, str]]
"""Given a path, the local blob and the remote one, it names who wrote each."""


class Merger:
    """One merge. `conflicts` gains each file that really conflicted, for the caller to record."""

    def __init__(self, objects: Objects, policy: ConflictPolicy, machine: str, choices: Choices, sides: Sides) -> None:
        self.conflicts: list[Conflict] = []
        self._objects = objects
        self._policy = policy
        self._machine = machine
        self._choices = choices
        self._sides = sides

    def merge(self, base: Tree, local: Tree, remote: Tree) -> Tree:
        tree = dict(local)
        for path in differing(base, remote):
            old, ours, theirs = base.get(path), local.get(path), remote.get(path)
            if ours in (old, theirs):
                place(tree, path, theirs)
            elif path == MEMORY_MD and old and is_plain(old):
                # MEMORY.md with no hand-written text is absent, but that only removes the lines that it had.
                self._merge_both(tree, path, old, ours or self._objects.write(b""), theirs or self._objects.write(b""))
                if tree[path] == blob_id(b""):
                    del tree[path]
            elif ours is None or theirs is None:
                place(tree, path, ours or theirs)
            elif path.startswith(records.TIMES):
                tree[path] = records.merge_times(self._objects, ours, theirs)
            elif is_stored(path):
                self._merge_both(tree, path, old, ours, theirs)
            else:
                tree[path] = theirs
        return tree

    def _merge_both(self, tree: Tree, path: str, base: str | None, local: str, remote: str) -> None:
        merged = self._merge_text(path, base, local, remote)
        if merged and merged.clean:
            tree[path] = self._objects.write(merged.data)
            return
        kept = _KEPT[self._policy]
        if merged is None:
            # A link or an oversized file could never be written here, so it cannot stand in for a memory.
            kept = "local"
        chosen_over, chosen_against, chosen = self._choices.get(path, ("", "", ""))
        if kept == "none" and chosen_against == remote and chosen_over in ("", local):
            kept, tree[path] = "chosen", chosen or local
        elif merged and kept == "both" and len(merged.data) <= MEMORY_BYTES:
            tree[path] = self._objects.write(merged.data)
        else:
            kept, tree[path] = "local" if kept == "both" else kept, remote if kept == "remote" else local
        conflict = Conflict(
            path, local, remote, kept, self._machine, format_date(datetime.now(UTC).replace(microsecond=0))
        )
        self.conflicts.append(conflict)

    def _merge_text(self, path: str, base: str | None, local: str, remote: str) -> Merged | None:
        if not (is_plain(local) and is_plain(remote)):
            return None
        data = self._objects.read_known([base or ""]) | self._objects.read_many([local, remote])
        if len(data[remote]) > MEMORY_BYTES:
            return None
        texts, sides = (
            (data.get(base or ""), data[local], data[remote]),
            cache(partial(self._sides, path, local, remote)),
        )
        merged = merge_file(*texts, is_memory_md=path == MEMORY_MD, sides=sides)
        return merged._replace(clean=merged.clean and len(merged.data) <= MEMORY_BYTES)


def separate_names(tree: Tree) -> None:
    """Renames the files that some file system would take for another file or folder, the same way everywhere."""
    # No path holds a NUL, and one call for all of them takes half the time.
    folded = set(fold("\0".join(tree)).split("\0")) if tree else set()
    folders = {path[:cut] for path in folded if "/" in path for cut, char in enumerate(path) if char == "/"}
    if len(folded) == len(tree) and folded.isdisjoint(folders) and (MEMORY_MD in tree or fold(MEMORY_MD) not in folded):
        return
    taken = folders | {fold(MEMORY_MD)}
    for path in sorted(filter(is_stored, tree)):
        if path != MEMORY_MD and fold(path) in taken:
            wanted = f"{path[:-3]}-{blob_id(path.encode(errors='replace'))[:6]}{path[-3:]}"
            target = free_path(wanted, lambda other: fold(other) in folded, "-")
            tree[target] = tree.pop(path)
            folded.add(fold(target))
        taken.add(fold(path))
