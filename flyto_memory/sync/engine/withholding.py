"""Holds back each unsent file that would bring text back to the branch after a purge took it off."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property

from flyto_memory.core.entry import File
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.folder.history import History, Record
from flyto_memory.folder.state import key_of
from flyto_memory.folder.trail import Trail
from flyto_memory.sync.commits.lineage import ancestors
from flyto_memory.sync.commits.objects import blob_id, is_plain
from flyto_memory.sync.commits.purged import PURGED, Purged
from flyto_memory.sync.engine.replica import Replica, memory_paths
from flyto_memory.sync.engine.survey import Survey
from flyto_memory.sync.merge import clues
from flyto_memory.sync.merge.files import merge_file
from flyto_memory.sync.merge.identity import moves_between
from flyto_memory.sync.merge.moves import can_move

WITHHELD = "it may bring back what sync purge removed"
_ANYWHERE = ""  # in `State.withheld`, in place of a path: the clues that count in any file


def withhold(replica: Replica, survey: Survey, *, joining: bool) -> None:
    """Moves each such file from `changed` to `held`. It stays there until its clues are edited out.

    The state keeps those clues as digests, since the versions that they came from are about to go.
    """
    state = replica.state
    files = {path: file.data for path, file in survey.changed.items() if file}
    known = state.withheld
    # A file that is held for another reason keeps its clues.
    state.withheld = {key: known[key] for key in map(key_of, survey.held) if key in known} if known else {}
    if files and replica.objects.has_path(state.tip, PURGED):
        judge, anywhere = _Judge(replica, survey.changed, joining), set(known.get(_ANYWHERE, ()))
        for path, data in files.items():
            outcome, key = judge.outcome(path, data), key_of(path)
            if key not in known:
                own, telling = judge.suspects(path, data, outcome)
                known[key] = sorted(map(key_of, own))
                anywhere.update(map(key_of, telling))
            watched = anywhere.union(known[key])
            found = {clue for clue in clues.all_clues(outcome or data) if key_of(clue) in watched} if watched else set()
            if found or known[key]:
                state.withheld[key] = known[key]
            if found or judge.is_purged(blob_id(data)):
                survey.hold(path, _reason(data, found))
        known[_ANYWHERE] = sorted(anywhere)
    if state.withheld and known.get(_ANYWHERE):
        state.withheld[_ANYWHERE] = known[_ANYWHERE]


def _reason(data: bytes, found: set[str]) -> str:
    if numbers := clues.line_numbers(data, found):
        lines = f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}"
        return f"{WITHHELD}, on {lines}; change or remove that text, or delete the memory"
    return f"{WITHHELD}; edit it, taking out whatever leaked, or delete the memory"


class _Judge:
    def __init__(self, replica: Replica, changed: Mapping[str, File | None], joining: bool) -> None:
        self._objects, self._bases = objects, bases = replica.objects, replica.state.bases
        self._joining, self._folder, self._tip = joining, replica.local.folder, replica.state.tip
        self._theirs = objects.tree(replica.state.tip)
        self._purged = Purged(objects, self._theirs)
        self._present = set(self._theirs.values())
        self._stale = {path: blob for path, blob in bases.items() if self.is_purged(blob)}
        self._texts = objects.read_known(self._stale.values())
        self._came_from: dict[str, str] = {}
        self._went_to: dict[str, str] = {}
        if self._stale:
            ours = {path: blob for path, blob in bases.items() if path not in changed}
            ours.update((path, objects.stage(file.data)) for path, file in changed.items() if file)
            self._came_from = {new: old for old, new in moves_between(objects, bases, ours, self._stale).items()}
            self._went_to = moves_between(objects, bases, self._theirs, self._stale)

    def is_purged(self, blob: str) -> bool:
        return blob not in self._present and self._purged.has_version(blob)

    def _versions(self, path: str) -> tuple[bytes | None, bytes]:
        """The purged version that a file descends from, if it is known, and what the branch has in its place."""
        source = self._came_from.get(path, path)
        theirs = self._theirs.get(self._went_to.get(source, source), " ")
        return self._texts.get(self._stale.get(source, "")), self._objects.read(theirs) if is_plain(theirs) else b""

    def outcome(self, path: str, data: bytes) -> bytes | None:
        """What a push would send of a file that descends from a purged version; None if that is the file as it is."""
        if self._came_from.get(path, path) in self._stale:
            base, theirs = self._versions(path)
            if base is not None and (theirs or path == MEMORY_MD):
                merged = merge_file(base, data, theirs, is_memory_md=path == MEMORY_MD)
                return (merged.data or b"\n") if merged.clean else None
        return None

    def suspects(self, path: str, data: bytes, outcome: bytes | None) -> tuple[set[str], set[str]]:
        """The clues of purged text in a file: those that count in it alone, and those that count anywhere."""
        telling = self._telling & clues.all_clues(outcome or data) if self._telling else set()
        if telling:
            telling -= self._public
        own: set[str] = set()
        if self._came_from.get(path, path) in self._stale and outcome is None:
            base, theirs = self._versions(path)
            own = {clues.whole(data)} if base is None else clues.lines_with_dropped_words(base, data, theirs)
            own = own and own - self._public
        elif self._joining and path not in self._bases and path != MEMORY_MD and self._may_be_old(path, data):
            # It may be an old copy that was edited, and nothing is left to compare it with.
            own = {clues.whole(data)}
        return (set(), set()) if blob_id(data) in self._present else (own, telling)

    def _may_be_old(self, path: str, data: bytes) -> bool:
        """Whether a file with no base may descend from a purged version, at this path or before a move."""
        if self._purged.has_path(path):
            return True
        if not can_move(path):
            return False
        trail, first = Trail(self._folder), None
        trail.recognise(path, data)
        for record in self._history:
            share = trail.step(record)
            if any(map(self._purged.has_path, [*share.before, *share.after])):
                return True
            if share.before or share.after:
                first = share
        # A move by hand is on no record. It shows only as a file that is missing, and one of unknown origin.
        return (first is None or bool(first.before)) and self._has_vanished

    @cached_property
    def _has_vanished(self) -> bool:
        """Whether a file that the history leaves at a purged path is no longer there."""
        left = {version.path: version.after for record in reversed(self._history) for version in record.versions}
        paths = (path for path, revision in left.items() if revision and self._purged.has_path(path))
        return any(not os.path.lexists(self._folder.join(path)) for path in paths)

    @cached_property
    def _history(self) -> list[Record]:
        return list(History(self._folder).records())

    @cached_property
    def _telling(self) -> set[str]:
        return set().union(*map(clues.telling_clues, self._texts.values()))

    @cached_property
    def _public(self) -> set[str]:
        """The clues that the branch has, or had just after the last purge, which therefore did not remove them."""
        objects = self._objects
        roots = (name for name in ancestors(objects, self._tip) if not objects.commit(name).parents)
        trees = [self._theirs, *map(objects.tree, roots)]
        blobs = {tree[path] for tree in trees for path in memory_paths(list(tree)) if is_plain(tree[path])}
        return set().union(*map(clues.all_clues, objects.read_many(blobs).values()))
