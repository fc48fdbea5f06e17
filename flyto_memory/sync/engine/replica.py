"""This machine's copy of the history, while one sync holds its lock."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from flyto_memory.core.errors import SyncConflict
from flyto_memory.core.escaping import one_line
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.lineage import changes_trailer
from flyto_memory.sync.commits.objects import Objects, Tree, differing
from flyto_memory.sync.commits.records import Conflict
from flyto_memory.sync.engine.state import State, StateFiles
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.merge.trees import Merger, separate_names
from flyto_memory.sync.policy import ConflictPolicy
from flyto_memory.sync.remote import Target


@dataclass
class Replica:
    local: LocalFolder
    files: StateFiles
    state: State
    objects: Objects
    policy: ConflictPolicy
    target: Target

    def save(self, *, bases_moved: bool = False) -> None:
        self.objects.flush()
        self.state.unsent = [*dict.fromkeys(self.state.unsent) | self.objects.created]
        self.objects.created.clear()
        self.files.save(self.state, bases_moved=bases_moved)

    def merge(self, base: Tree, local: Tree, remote: Tree) -> tuple[Tree, list[Conflict]]:
        """Under the fail policy, a conflict is noted for `resolve` and raised."""
        merger = Merger(self.objects, self.policy, self.state.machine, self.state.choices)
        tree = merger.merge(base, local, remote)
        if blocked := [conflict for conflict in merger.conflicts if conflict.kept == "none"]:
            self.state.blocked = [list(conflict) for conflict in blocked]
            self.save()
            paths = [conflict.path for conflict in blocked]
            raise SyncConflict(
                f"both sides changed {some(paths)}, so nothing was synced; see flyto-memory sync conflicts, "
                "then pick a version with flyto-memory sync resolve",
                paths=paths,
            )
        return tree, merger.conflicts

    def tidy(self, tree: Tree) -> Tree:
        records.mark(self.objects, tree, shared=self.target.shared)
        separate_names(tree)
        return tree

    def commit(self, tree: Tree, parents: Sequence[str | None], verb: str, conflicts: Sequence[Conflict] = ()) -> str:
        """With one parent and no change, that parent. The first parent of a merge is the remote's tip."""
        present = list(filter(None, parents))
        before = self.objects.tree(present[0] if present else None)
        changed = differing(before, tree)
        if len(present) == 1 and not (changed or conflicts):
            return present[0]
        named = "\n".join(
            f"Conflict: {one_line(c.path)} local {c.local} remote {c.remote} kept {c.kept}" for c in conflicts
        )
        subject = f"{verb} {some(memory_paths(changed)) or 'the sync records'}"
        message = "\n\n".join(filter(None, [one_line(subject, 72), named, changes_trailer(tree, changed)]))
        return self.objects.write_commit(tree, changed, present, self.target.author, message)

    def move(self, head: str | None, tip: str | None) -> None:
        state = self.state
        state.head, state.tip = head, tip
        if head == tip:
            state.unpushed, state.unsent = [], []
            self.objects.created.clear()
        else:
            state.unpushed = memory_paths(self.objects.changes(tip, head))


def memory_paths(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not path.startswith(records.ROOT)]


def some(paths: Sequence[str], most: int = 3) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most:,} more" if len(paths) > most else "")
