"""Commits what changed in the folder on the local head, before any network call."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache

from flyto_memory.core.entry import File
from flyto_memory.core.errors import SyncError
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_values
from flyto_memory.core.names import MEMORY_MD, TYPES
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.lineage import past_versions
from flyto_memory.sync.commits.objects import Tree, blob_id, is_plain, place
from flyto_memory.sync.engine.replica import Replica, some
from flyto_memory.sync.engine.survey import Survey, hold_back, read_folder
from flyto_memory.sync.local import Notes
from flyto_memory.sync.merge.files import has_markers
from flyto_memory.sync.privacy import PRIVATE, public_text

_MANY = 5


def take_snapshot(replica: Replica, *, allow_deletions: bool = False, rejoin: bool = False) -> bool:
    """Commits the folder's changes, and returns whether it had any. The state is untouched when this raises."""
    local, state = replica.local, replica.state
    with local.locked():
        notes = local.notes()
        survey = read_folder(local, state)
    hold_back(local, survey)
    withdrawn = waiting_private(replica, survey.held)
    _survey_memory_md(replica, survey, withdrawing=bool(withdrawn))
    vanished = [] if allow_deletions else _vanished(survey, state.bases, notes)
    if vanished and not rejoin:
        raise SyncError(
            f"{len(vanished):,} files have vanished from {local.folder.root} ({some(vanished)}), so nothing was "
            "synced; run flyto-memory sync with --rejoin to get them back, or with --allow-deletions to remove "
            "them everywhere"
        )
    if vanished and MEMORY_MD in survey.changed and survey.changed[MEMORY_MD] is None:
        vanished.append(MEMORY_MD)
    # A file without a base is one that this folder has yet to receive.
    bases: dict[str, str | None] = dict.fromkeys(vanished)
    for path in vanished:
        del survey.changed[path]
    erased = notes.erased if state.joined else set()
    moved = bool(survey.changed or vanished or erased or withdrawn or not state.joined)
    if moved:
        bases.update(_commit(replica, survey, erased))
        for path, blob in bases.items():
            place(state.bases, path, blob)
        if vanished:
            state.applied = None
        if withdrawn:
            withdraw(replica, withdrawn)
    for path in erased:
        if path not in survey.held:
            survey.private.pop(path, None)
    learnt = {key: getattr(survey, key) for key in ("signatures", "held", "private", "allowed", "private_types")}
    learnt.update(joined=True, memory_md=state.memory_md if survey.memory_md is None else blob_id(survey.memory_md))
    changed = moved or any(getattr(state, key) != value for key, value in learnt.items())
    if changed:
        vars(state).update(learnt)
        replica.save(bases_moved=moved)
    local.drop(notes)
    return changed


def _survey_memory_md(replica: Replica, survey: Survey, *, withdrawing: bool) -> None:
    if survey.memory_md is None:
        return
    state, objects = replica.state, replica.objects
    base = state.bases.get(MEMORY_MD)
    known = base if state.joined or not survey.private else objects.tree(state.head).get(MEMORY_MD)
    if withdrawing:
        known = objects.tree(state.tip).get(MEMORY_MD)
    published = objects.read(known) if survey.private and known and is_plain(known) else b""
    public = public_text(survey.memory_md, published, survey.private)
    if (blob_id(public) if public else None) != base:
        if reason := replica.local.secret_in(MEMORY_MD, public):
            survey.held[MEMORY_MD], survey.memory_md = reason, None
        else:
            survey.changed[MEMORY_MD] = File(public) if public else None


def _vanished(survey: Survey, bases: Tree, notes: Notes) -> list[str]:
    """The files removed outside the store, if so many that it looks like an accident. A moved file does not count."""
    gone = {path for path, file in survey.changed.items() if file is None and path != MEMORY_MD}
    if len(gone) < 2:
        return []
    arrived = {blob_id(file.data) for file in survey.changed.values() if file}
    missing = sorted(path for path in gone - notes.removed if bases[path] not in arrived)
    total = len(bases.keys() - (gone & notes.removed) - {MEMORY_MD})
    return missing if (len(missing) >= _MANY and 2 * len(missing) > total) or len(missing) == total >= 2 else []


def _commit(replica: Replica, survey: Survey, erased: Collection[str]) -> dict[str, str | None]:
    """Moves the head, and returns the new base of each changed file."""
    state, objects = replica.state, replica.objects
    head = objects.tree(state.head)
    past = cache(lambda: past_versions(objects, state.head))
    tree, bases, times = dict(head), {}, {}
    overtaken = []  # files whose base is not the head's version: the head has a change that they never saw
    for path, file in survey.changed.items():
        bases[path] = blob = blob_id(file.data) if file else None
        if blob == head.get(path) or (not state.joined and (path, blob) in past()):
            continue
        if head.get(path) != state.bases.get(path):
            overtaken.append(path)
        place(tree, path, objects.write(file.data) if file else None)
        if blob and file and _is_undated(path, file):
            times[blob] = file.mtime_ns or 0
    records.write_times(objects, tree, times)
    _close_conflicts(replica, tree, survey, erased)
    # The name of a memory that never left this machine is private too.
    known = [path for path in erased if path in head or not state.shared or any(path == was for was, _ in past())]
    buried = [records.add_tombstone(objects, tree, path) for path in sorted(known)]

    if overtaken:
        as_it_is = replica.commit(tree, [state.head], "Save")
        base, theirs = ({path: side[path] for path in overtaken if path in side} for side in (state.bases, head))
        tree, conflicts = replica.merge(base, tree, theirs)
        commit = replica.commit(replica.tidy(tree), [as_it_is], "Merge", conflicts)
        state.applied = None
    else:
        tidied = replica.tidy(dict(tree))
        commit = replica.commit(tidied, [state.head], "Save")
        # A commit of nothing but the folder's own changes has nothing to bring back to it.
        plain = (
            state.joined and state.applied == state.head and tidied == tree and not (state.conflicts or state.refused)
        )
        state.applied = commit if plain else None
    replica.move(commit, state.tip)
    state.tombstones += buried
    if not state.joined:
        # A folder that joins holds nothing of an erased memory, unless it is an old copy that still has the file.
        leftovers = {head.get(records.tombstone_path(path)) for path in bases if path not in tree}
        state.tombstones = sorted(records.tombstones(head) - leftovers)
    return bases


def _is_undated(path: str, file: File) -> bool:
    if path == MEMORY_MD or path.startswith(TYPES):
        return False
    return read_values(Document(file.data), path, [])["updated"] is None


def _close_conflicts(replica: Replica, tree: Tree, survey: Survey, erased: Collection[str]) -> None:
    """Closes each conflict whose markers were edited out of the file, or whose memory was erased."""
    for conflict in records.conflicts(replica.objects, tree) if replica.state.conflicts else ():
        file, base = survey.changed.get(conflict.path), replica.state.bases.get(conflict.path)
        mended = conflict.kept == "both" and file and base and not has_markers(file.data)
        if conflict.path in erased or (mended and base and has_markers(replica.objects.read(base))):
            records.close_conflict(tree, conflict)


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
