"""One sync from start to end: lock, check, recover, fetch, snapshot, merge, push, apply."""

from __future__ import annotations

import contextlib
import os
import random
import time
from collections.abc import Iterator
from typing import Any

from flyto_memory.core.errors import FlytoMemoryError, LockTimeout, SyncError
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import make_folders, make_home
from flyto_memory.sync.adapter import SyncResult
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import Damaged, Objects
from flyto_memory.sync.engine import conflicts, ledger, outgoing
from flyto_memory.sync.engine.arrival import bring_in, recover
from flyto_memory.sync.engine.branch import Branch, follow
from flyto_memory.sync.engine.catch_up import catch_up
from flyto_memory.sync.engine.forgetting import forget_purged
from flyto_memory.sync.engine.outgoing import Merge
from flyto_memory.sync.engine.replica import Replica, memory_paths
from flyto_memory.sync.engine.snapshot import Snapshot, take_snapshot
from flyto_memory.sync.engine.state import StateFiles
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.policy import ConflictPolicy, Terms
from flyto_memory.sync.privacy import EVICTED
from flyto_memory.sync.remote import Deadline, Remote, Target

_LONGEST_PAUSE, _IDLE_PAUSE = 1.0, 0.1
# A race is lost to a push that moved the tip. Rejections that leave it where it was have another cause.
_IDLE_REJECTIONS = 8


class Engine:
    """Syncs one folder with one remote. It serves one run, since its deadline starts when it is made."""

    def __init__(self, target: Target, local: LocalFolder, policy: ConflictPolicy, terms: Terms) -> None:
        self.target, self.name = target, target.name
        self.local = local
        self.files = StateFiles(local.folder, target.name)
        self._policy = policy
        self._terms = terms
        self._consent = terms.consent
        self._deadline = Deadline(terms.deadline or target.seconds)
        self._unindexed: Snapshot | None = None
        self._pulled: list[str] = []
        self._pushed: list[str] = []
        self._evicted: list[str] = []

    @contextlib.contextmanager
    def session(self) -> Iterator[tuple[Replica, Remote]]:
        """Opens the local history and the remote, under the sync's locks. The store's lock is taken only briefly."""
        directory, target, folder = self.files.directory, self.target, self.local.folder
        try:
            make_home()
            make_folders(os.path.dirname(directory))
            with contextlib.ExitStack() as stack:
                try:
                    stack.enter_context(exclusive(directory + ".lock", self._deadline.left))
                    if os.access(folder.state, os.W_OK):
                        # Another home may sync this folder too.
                        stack.enter_context(exclusive(folder.join(self.files.marker + ".lock"), self._deadline.left))
                except LockTimeout:
                    raise SyncError("another sync of this folder is still running; retry when it is done") from None
                make_folders(os.path.join(directory, "objects"))
                remote = stack.enter_context(contextlib.closing(target.connect(directory, self._deadline)))
                objects = Objects(os.path.join(directory, "objects"), remote)
                state = self.files.load()
                yield Replica(self.local, self.files, state, objects, self._policy, target), remote
        except FlytoMemoryError:
            raise
        except OSError as error:
            raise SyncError(f"cannot sync: {error.filename or directory}: {error.strerror or error}") from error

    def sync(self, *, push: bool) -> SyncResult:
        try:
            try:
                return self._sync(push)
            except Damaged:
                # The folder and the remote hold every memory, so the folder can join afresh.
                with exclusive(self.files.directory + ".lock", self._deadline.left):
                    os.replace(self.files.directory, f"{self.files.directory}.damaged-{os.urandom(4).hex()}")
                self.local.folder.report(
                    "sync.state_rebuilt", "warning", reason="this machine's sync history was damaged"
                )
                return self._sync(push)
        except Exception as error:
            self.files.note_outcome(str(error) if isinstance(error, FlytoMemoryError) else type(error).__name__)
            raise

    def _sync(self, push: bool) -> SyncResult:
        with self.session() as (replica, remote):
            state = replica.state
            known, self._pulled = set(state.conflicts), self.prepare(replica)
            self._exchange(replica, remote, push)
            state.blocked, state.choices = [], {}
            forget_purged(replica, remote)
            replica.save()
            self.files.note_outcome(None, keep_error=not push and bool(state.unpushed))
            reasons = {**state.refused, **state.held, **dict.fromkeys(self._evicted, EVICTED)}
            return SyncResult(
                pulled=tuple(sorted(set(self._pulled))),
                pushed=tuple(path for path in self._pushed if path not in self._evicted),
                held=tuple(sorted(reasons)),
                conflicts=tuple(sorted({path for name, path in state.conflicts.items() if name not in known})),
                reasons=reasons,
            )

    def prepare(self, replica: Replica) -> list[str]:
        """Checks that the folder is the one that the state describes, and finishes an apply that was cut short."""
        state, root = replica.state, self.local.folder.root
        if os.path.lexists(os.path.join(root, ".git")):
            raise SyncError(
                f"{root} is a git clone of its own, and two tools that sync one folder undo each other's edits; "
                "run flyto-memory sync init --take-over to carry on with its remote, branch and history"
            )
        self.target.check_folder(root, self._deadline)
        markers = ledger.read_markers(self.local.folder)
        own = markers.get(self.files.marker)
        if state.joined and own is None and not self._consent.rejoin:
            raise SyncError(
                f"{root} is missing or was replaced, so nothing was synced; put it back, or join it afresh, which "
                f"removes nothing: run flyto-memory sync --rejoin, or delete {self.files.directory}"
            )
        if state.joined and not (own and (own.ledger or state.mark in own.marks)):
            state.forget_folder()
        replica.behind = bool(ledger.newer_ledgers(markers, self.files.marker, state))
        return [] if replica.behind else recover(replica)

    def _exchange(self, replica: Replica, remote: Remote, push: bool) -> None:
        """Fetches, merges and pushes, again after each lost race."""
        losses, idle, last_tip = 0, 0, replica.state.tip
        while True:
            started = time.monotonic()
            branch = self._fetch(replica, remote)
            if self._round(replica, remote, branch, push):
                return
            idle, last_tip = idle + 1 if branch.tip == last_tip else 0, branch.tip
            # The pause shrinks with each loss, so that newcomers make way for whoever has waited longest.
            losses, attempt = losses + 1, time.monotonic() - started
            pause = random.uniform(0, min(4 * attempt, _LONGEST_PAUSE) / losses**2 + idle * _IDLE_PAUSE)
            if idle > _IDLE_REJECTIONS or self._deadline.left <= pause + attempt:
                self._round(replica, remote, branch, push=False)
                replica.save()
                if idle > _IDLE_REJECTIONS:
                    raise SyncError(f"{self.name} keeps rejecting the push; check it for a stale lock on the branch")
                raise SyncError(f"others kept pushing to {self.name} for {self._deadline.seconds:g} s; sync again")
            time.sleep(pause)

    def _fetch(self, replica: Replica, remote: Remote) -> Branch:
        state = replica.state
        try:
            branch = follow(replica, remote.fetch(), self._consent)
        except Damaged:
            raise
        except SyncError:
            # Which memories are private, and the index, are kept up with no remote too.
            if state.joined and not (replica.behind or state.queued):
                with contextlib.suppress(SyncError):
                    self._snapshot(replica, offline=True)
                replica.save()
                self._update_index(replica)
            raise
        self._terms.on_accepted()
        catch_up(replica, branch.tip)
        if not branch.dropped:
            state.tip = branch.tip
        return branch

    def _snapshot(self, replica: Replica, *, offline: bool = False) -> Snapshot:
        """Marks the remote as shared for good, since anyone who can push could remove the marker on the branch."""
        state = replica.state
        marked = self._is_marked(replica)
        sharing = not state.shared and state.joined if marked else self.target.shared
        state.shared = state.shared or marked or self.target.shared
        consent = self._consent._replace(rejoin=False) if offline else self._consent
        with self._deadline.paused():
            snapshot = take_snapshot(replica, consent, sharing=sharing)
        self._unindexed = snapshot if snapshot.is_news else self._unindexed
        return snapshot

    def _is_marked(self, replica: Replica) -> bool:
        return replica.objects.has_path(replica.state.tip, records.SHARED)

    def _round(self, replica: Replica, remote: Remote, branch: Branch, push: bool) -> bool:
        """Merges the folder with the branch, and with `push` sends the outcome. False if another push came first."""
        state, objects = replica.state, replica.objects
        if self.target.shared and branch.tip and not branch.dropped and not self._is_marked(replica):
            # Private memories are about to leave the branch, so this folder must first have their last versions.
            state.shared = True
            with self._deadline.paused():
                snapshot = take_snapshot(replica, self._consent, evict=False)
                self._take_in(replica, outgoing.merge_folder(replica, branch, snapshot))
        snapshot = self._snapshot(replica)
        quiet = branch.tip is not None and state.applied == branch.tip and not branch.dropped
        due = state.erased or state.closed or state.waiting or state.inherited or snapshot.evicted
        if quiet and not (snapshot.changed or due or (push and self._lacks_records(replica))):
            self._update_index(replica)
            return True
        with self._deadline.paused():
            merge = outgoing.merge_folder(replica, branch, snapshot)
            sending = outgoing.write_commit(replica, branch, snapshot, merge) if push else None
        if sending:
            replica.save()
            if not self._push(replica, remote, branch, merge, sending):
                return False
            self._pushed = memory_paths(objects.changes(branch.tip, sending["commit"]))
            self._evicted = snapshot.evicted
            outgoing.landed(replica, sending, [*snapshot.changed, *snapshot.evicted])
            state.tip, state.unpushed = sending["commit"], []
            state.signatures.update((p, snapshot.signatures[p]) for p in snapshot.changed if p in snapshot.signatures)
            tree = objects.tree(state.tip)
            merge = Merge(dict(state.bases), tree, tree, [])
        if sending or not branch.dropped:
            self._take_in(replica, merge)
        return True

    def _lacks_records(self, replica: Replica) -> bool:
        """Whether the branch, though the folder matches it, is still to be marked as one of memories."""
        marked = replica.objects.has_path(replica.state.tip, records.FORMAT)
        return not marked or (self.target.shared and not self._is_marked(replica))

    def _push(self, replica: Replica, remote: Remote, branch: Branch, merge: Merge, sending: dict[str, Any]) -> bool:
        state = replica.state

        def meanwhile() -> None:
            # Arrivals would update the index anyway. If this fails, it is retried afterwards.
            if state.applied == branch.tip:
                with self._deadline.paused(), contextlib.suppress(FlytoMemoryError, OSError):
                    self._update_index(replica)

        try:
            return remote.push(sending["commit"], replica.objects.export(branch.tip, sending["commit"]), meanwhile)
        except Damaged:
            raise
        except SyncError:
            # What was merged comes in even when the push failed.
            if not branch.dropped:
                self._take_in(replica, merge)
            conflicts.keep_losers_here(state)
            replica.save()
            raise

    def _take_in(self, replica: Replica, merge: Merge) -> None:
        state, most, tree = replica.state, self._terms.most_files, merge.tree
        ours = dict(merge.ours)
        arrived = bring_in(replica, ours, merge.theirs, tree, merge.conflicts, most=most)
        if arrived and state.applied != state.tip:
            # Where letter case is ignored, a file can arrive only once its namesake has moved.
            arrived += bring_in(replica, ours, merge.theirs, tree, merge.conflicts, most=most)
        self._pulled += arrived
        if arrived:
            self._unindexed = None
        replica.save()
        self._update_index(replica)

    def _update_index(self, replica: Replica) -> None:
        if snapshot := self._unindexed:
            paths = [*snapshot.files(replica.state.bases), *replica.state.held]
            self.local.update_index(dict.fromkeys(paths) | snapshot.signatures)
            self._unindexed = None
