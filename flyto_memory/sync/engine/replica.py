"""This machine's side of a sync, while one holds its lock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flyto_memory.core.authors import Author
from flyto_memory.core.errors import SyncConflict
from flyto_memory.core.escaping import one_line
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.authors import Log, by_trailer
from flyto_memory.sync.commits.lineage import changes_trailer
from flyto_memory.sync.commits.objects import Objects, Tree, differing
from flyto_memory.sync.commits.records import Conflict
from flyto_memory.sync.engine import ledger
from flyto_memory.sync.engine.state import State, StateFiles
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.merge.trees import Merger
from flyto_memory.sync.policy import ConflictPolicy
from flyto_memory.sync.remote import AUTHOR, Target
from flyto_memory.sync.review.provenance import agents_behind


@dataclass
class Replica:
    local: LocalFolder
    files: StateFiles
    state: State
    objects: Objects
    policy: ConflictPolicy
    target: Target
    behind: bool = False  # the folder has a ledger that may be newer than the state, and must not be overwritten

    def save(self) -> None:
        """Stores what has changed of the state, and of the folder's ledger."""
        self.objects.flush()
        state = self.state
        if (
            state.joined
            and not self.behind
            and (not state.mark or not ledger.FIELDS.isdisjoint(self.files.changed(state)))
        ):
            ledger.write_ledger(self.local.folder, self.files.marker, state, self.objects)
        self.files.save(state)

    def merge(self, base: Tree, local: Tree, remote: Tree) -> tuple[Tree, list[Conflict]]:
        """Under the fail policy, a conflict is noted for `resolve` and raised."""
        merger = Merger(self.objects, self.policy, self.state.machine, self.state.choices, self._sides)
        tree = merger.merge(base, local, remote)
        self.objects.keep(conflict.local for conflict in merger.conflicts)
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

    def _sides(self, path: str, local: str, remote: str) -> tuple[str, str]:
        """Who wrote each of two versions that clash."""
        theirs = Log(self.objects).author_of(self.state.tip, path, remote)
        ours = self.author._replace(agent=self.agents_behind({path: local}).get(path, ""))
        return str(ours), str(theirs[1]) if theirs else ""

    @property
    def author(self) -> Author:
        """This machine and its user, or whoever the adapter was told to sign as."""
        own = self.target.signer(self.local.folder.root) if self.target.signer else self.local.identity()
        return own if self.target.author == AUTHOR else own._replace(person=self.target.author)

    def agents_behind(self, blobs: Mapping[str, str | None]) -> dict[str, str]:
        """The agents that made these files of the folder differ from their bases."""
        bases = {path: self.state.bases.get(path) for path in blobs}
        texts = self.objects.read_known(filter(None, [*bases.values(), *blobs.values()]))
        old, new = ({path: texts.get(blob or "") for path, blob in side.items()} for side in (bases, blobs))
        return agents_behind(self.local.folder, old, new)

    def mark(self, tree: Tree) -> None:
        """Adds the records that say what kind of branch this is."""
        records.mark(self.objects, tree, shared=self.target.shared, reviewed=self.state.reviewed)

    def commit(
        self,
        tree: Tree,
        parents: Sequence[str | None],
        verb: str,
        notes: Sequence[str] = (),
        *,
        agents: Mapping[str, str] = {},
    ) -> str:
        """With one parent and nothing to say, that parent. The first parent is the remote's tip."""
        present = list(filter(None, parents))
        before = self.objects.tree(present[0] if present else None)
        changed = differing(before, tree)
        if len(present) == 1 and not (changed or notes):
            return present[0]
        subject = one_line(f"{verb} {some(memory_paths(changed)) or 'the sync records'}", 72)
        trailers = [
            by_trailer(self.author, memory_paths(changed), agents, self.state.machine),
            changes_trailer(tree, changed),
        ]
        message = "\n\n".join(filter(None, [subject, "\n".join(notes), "\n".join(filter(None, trailers))]))
        return self.objects.write_commit(tree, changed, present, self.target.author, message)


def memory_paths(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not path.startswith(records.ROOT)]


def some(paths: Sequence[str], most: int = 3) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most:,} more" if len(paths) > most else "")
