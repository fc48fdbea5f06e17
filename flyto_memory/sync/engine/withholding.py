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
from flyto_memory.sync.engine.relics import Relics
from flyto_memory.sync.engine.replica import Replica, memory_paths, some
from flyto_memory.sync.engine.survey import Survey
from flyto_memory.sync.merge import clues
from flyto_memory.sync.merge.files import merge_file
from flyto_memory.sync.merge.identity import moves_between
from flyto_memory.sync.merge.moves import can_move, only_moved

WITHHELD = "it may bring back what sync purge removed"
_ANYWHERE = ""  # in `State.withheld`, in place of a path: the clues that count in any file


def withhold(replica: Replica, survey: Survey, *, joining: bool) -> None:
    """Moves each such file from `changed` to `held`. It stays there until its clues are edited out.

    The state keeps those clues as digests, since the versions that they came from are about to go.
    """
    state = replica.state
    files = [file.data for file in survey.changed.values() if file]
    known = state.withheld
    # A file that is held for another reason keeps its clues.
    state.withheld = {key: known[key] for key in map(key_of, survey.held) if key in known} if known else {}
    if replica.objects.has_path(state.tip, PURGED):
        tree = replica.objects.tree(state.tip)
        relics = Relics(replica.local.folder, replica.objects, tree, set(map(blob_id, files)))
        if files:
            _hold_suspects(replica, survey, _Judge(replica, survey.changed, joining, relics), known, relics)
    if state.withheld and known.get(_ANYWHERE):
        state.withheld[_ANYWHERE] = known[_ANYWHERE]


def _hold_suspects(
    replica: Replica, survey: Survey, judge: _Judge, known: dict[str, list[str]], relics: Relics
) -> None:
    """`known` has the clues that earlier syncs found, and gains those of this one."""
    files = {path: file.data for path, file in survey.changed.items() if file}
    outcomes = {path: judge.outcome(path, data) for path, data in files.items()}
    anywhere, tainted = set(known.get(_ANYWHERE, ())), []
    for path, data in files.items():
        if (key := key_of(path)) not in known or (path not in replica.state.held and judge.is_old(path, data)):
            own, telling = judge.suspects(path, data, outcomes[path])
            known[key] = sorted({*known.get(key, ()), *map(key_of, own)})
            anywhere.update(map(key_of, telling))
    for path, data in files.items():
        own_keys = known[key_of(path)]
        watched, sent = anywhere.union(own_keys), outcomes[path] or data
        found = {clue for clue in clues.all_clues(sent) if key_of(clue) in watched} if watched else set()
        if found or own_keys:
            replica.state.withheld[key_of(path)] = own_keys
        if found:
            survey.hold(path, _reason(data, found))
            # Both halves of a move wait, or the memory would leave the branch and later come back as another.
            if (source := judge.came_from.get(path)) in survey.changed and survey.changed[source] is None:
                del survey.changed[source]
        if found or sent != data:
            tainted.append(blob_id(data))
    relics.add(tainted)
    known[_ANYWHERE] = sorted(anywhere)


def _reason(data: bytes, found: set[str]) -> str:
    numbers = clues.line_numbers(data, found)
    lines = f", on line{'s' * (len(numbers) > 1)} {some(list(map(str, numbers)), 10)}" if numbers else ""
    return f"{WITHHELD}{lines}; change or remove that text, or delete the memory"


class _Judge:
    def __init__(self, replica: Replica, changed: Mapping[str, File | None], joining: bool, relics: Relics) -> None:
        self._objects, self._bases = objects, bases = replica.objects, replica.state.bases
        self._joining, self._folder, self._tip = joining, replica.local.folder, replica.state.tip
        self._theirs, self._marker = objects.tree(replica.state.tip), replica.files.marker
        self._purged, self._relics = Purged(objects, self._theirs), relics
        self._present = set(self._theirs.values())
        self._stale = {path: blob for path, blob in bases.items() if self._is_purged(blob)}
        self._texts = objects.read_known(self._stale.values())
        self.came_from: dict[str, str] = {}
        self._went_to: dict[str, str] = {}
        if self._stale:
            ours = {path: blob for path, blob in bases.items() if path not in changed}
            ours.update((path, objects.stage(file.data)) for path, file in changed.items() if file)
            self.came_from = {new: old for old, new in moves_between(objects, bases, ours, self._stale).items()}
            self._went_to = moves_between(objects, bases, self._theirs, self._stale)

    def _is_purged(self, blob: str) -> bool:
        return blob not in self._present and self._purged.has_version(blob)

    def is_old(self, path: str, data: bytes) -> bool:
        """Whether a file has gone back to a version from before a purge. Unsent work from then is merged instead."""
        blob, unsent = blob_id(data), self.came_from.get(path, path) in self._stale
        return self._is_purged(blob) or (blob in self._relics and not unsent)

    def _versions(self, path: str) -> tuple[bytes | None, bytes]:
        """The purged version that a file descends from, if it is known, and what the branch has in its place."""
        source = self.came_from.get(path, path)
        theirs = self._theirs.get(self._went_to.get(source, source), " ")
        return self._texts.get(self._stale.get(source, "")), self._objects.read(theirs) if is_plain(theirs) else b""

    def outcome(self, path: str, data: bytes) -> bytes | None:
        """What a push would send of a file that descends from a purged version; None if that is the file as it is."""
        if self.came_from.get(path, path) in self._stale:
            base, theirs = self._versions(path)
            if base is not None and (theirs or path == MEMORY_MD):
                merged = merge_file(base, data, theirs, is_memory_md=path == MEMORY_MD)
                return (merged.data or b"\n") if merged.clean else None
            if base is not None and path in self.came_from and only_moved(base, data):
                return b"\n"  # a removal beats a move
        return None

    def suspects(self, path: str, data: bytes, outcome: bytes | None) -> tuple[set[str], set[str]]:
        """The clues of purged text in a file: those that count in it alone, and those that count anywhere."""
        telling = self._telling & clues.all_clues(outcome or data) if self._telling else set()
        if telling:
            telling -= self._public
        own: set[str] = set()
        base, theirs = self._versions(path) if (stale := self.came_from.get(path, path) in self._stale) else (None, b"")
        joins = self._joining and path not in self._bases
        if self.is_old(path, data) or (base is None and (stale or (joins and self._may_be_old(path, data)))):
            # Nothing tells which of its lines were purged, so any may be that the branch does not have.
            own = clues.all_clues(outcome or data) - self._public
            telling |= own & clues.telling_clues(data)
        elif base is not None and outcome is None:
            own = clues.lines_with_dropped_words(base, data, theirs)
            own = own and own - self._public
        return (set(), set()) if blob_id(data) in self._present else (own, telling)

    def _may_be_old(self, path: str, data: bytes) -> bool:
        """Whether a file with no base may descend from a purged version, at this path or before a move."""
        if self._purged.has_path(path):
            # Any folder may have a MEMORY.md of its own, so it takes another sign that this one has been here.
            shared = clues.telling_clues(data) & clues.telling_clues(self._versions(path)[1])
            return path != MEMORY_MD or bool(shared) or self._folder.read(self._marker) is not None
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
