"""One sync from start to end: lock, check, recover, snapshot, fetch, merge, push, apply."""

from __future__ import annotations

import contextlib
import os
import random
import time
from collections.abc import Iterator

from flyto_memory.core.errors import FlytoMemoryError, LockTimeout, SyncConflict, SyncError
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import make_folders, make_home
from flyto_memory.sync.adapter import SyncResult
from flyto_memory.sync.commits import lineage, records
from flyto_memory.sync.commits.objects import Damaged, Objects, Tree
from flyto_memory.sync.engine.arrival import bring_in, recover
from flyto_memory.sync.engine.replica import Replica, some
from flyto_memory.sync.engine.snapshot import take_snapshot
from flyto_memory.sync.engine.state import State, StateFiles
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.policy import ConflictPolicy, Terms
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
        self._index_is_stale = False

    @contextlib.contextmanager
    def session(self) -> Iterator[tuple[Replica, Remote]]:
        """Opens the local history and the remote, under the sync's lock. The store's lock is taken only briefly."""
        directory, target = self.files.directory, self.target
        try:
            make_home()
            make_folders(os.path.dirname(directory))
            with contextlib.ExitStack() as stack:
                try:
                    stack.enter_context(exclusive(directory + ".lock", self._deadline.left))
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
        except FlytoMemoryError as error:
            self.files.note_outcome(str(error))
            raise

    def _sync(self, push: bool) -> SyncResult:
        with self.session() as (replica, remote):
            state = replica.state
            known, pulled = set(state.conflicts), self.prepare(replica)
            joining, pushed = not state.joined, list[str]()
            if joining:
                # Only the remote's past can tell an old copy of a file from a new one.
                self._integrate(replica, remote.fetch())
            self._index_is_stale = self._snapshot(replica)
            failure = None
            try:
                pushed = self._exchange(replica, remote, push=push, fetched=joining)
            except (SyncConflict, Damaged):
                raise
            except SyncError as error:
                failure = error
            # What was merged comes in even when the push failed.
            arrived = bring_in(replica, most=self._terms.most_files)
            if arrived and state.applied != state.head:
                # Where letter case is ignored, a file can arrive only once its namesake has moved.
                arrived += bring_in(replica, most=self._terms.most_files)
            if self._index_is_stale and not arrived:
                self._update_index(state)
            if failure:
                raise failure
            if state.blocked or state.choices:
                state.blocked, state.choices = [], {}
                replica.save()
            self.files.note_outcome(None, keep_error=not push and bool(state.unpushed))
            reasons = {**state.refused, **state.held}
            return SyncResult(
                pulled=tuple(sorted({*pulled, *arrived})),
                pushed=tuple(pushed),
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
        marks = self.files.marks()
        if state.joined and marks is None and not self._consent.rejoin:
            raise SyncError(
                f"{root} is missing or was replaced, so nothing was synced; put it back, or join it afresh, which "
                f"removes nothing: run flyto-memory sync --rejoin, or delete {self.files.directory}"
            )
        if state.joined and state.mark not in (marks or ()):
            state.forget_folder()
        pulled = recover(replica)
        if self.target.shared:
            self._become_shared(replica, state.tip)
        return pulled

    def _become_shared(self, replica: Replica, tip: str | None) -> None:
        """Marks the remote as shared, for good: anyone who can push could remove the marker on the branch."""
        state = replica.state
        if not state.shared and state.head != state.tip:
            # The commits that are waiting may hold private memories. The folder still has all that they hold.
            replica.move(tip, tip)
            state.forget_folder()
        state.shared = True

    def _snapshot(self, replica: Replica) -> bool:
        with self._deadline.paused():
            return take_snapshot(replica, allow_deletions=self._consent.allow_deletions, rejoin=self._consent.rejoin)

    def _update_index(self, state: State) -> None:
        self.local.update_index(dict.fromkeys([*state.bases, *state.held]) | state.signatures)
        self._index_is_stale = False

    def _while_pushing(self, state: State) -> None:
        """Updates the search index during a push, unless arrivals will. If that fails, it is retried afterwards."""
        if self._index_is_stale and state.applied == state.head:
            with self._deadline.paused(), contextlib.suppress(FlytoMemoryError, OSError):
                self._update_index(state)

    def _exchange(self, replica: Replica, remote: Remote, *, push: bool, fetched: bool) -> list[str]:
        """Fetches, merges and pushes, again after each lost race. Returns the paths that went out."""
        state, losses, idle = replica.state, 0, 0
        while True:
            last_tip, started = state.tip, time.monotonic()
            if not fetched:
                self._integrate(replica, remote.fetch())
                if not state.joined:
                    self._snapshot(replica)
            if not push or state.head is None or state.head == state.tip:
                return []
            paths = state.unpushed
            if remote.push(state.head, replica.objects.export(state.unsent), lambda: self._while_pushing(state)):
                replica.move(state.head, state.head)
                replica.save()
                return paths
            idle = idle + 1 if state.tip == last_tip else 0
            if idle > _IDLE_REJECTIONS:
                raise SyncError(f"{self.name} keeps rejecting the push; check it for a stale lock on the branch")
            # The pause shrinks with each loss, so that newcomers make way for whoever has waited longest.
            losses, attempt = losses + 1, time.monotonic() - started
            pause = random.uniform(0, min(4 * attempt, _LONGEST_PAUSE) / losses**2 + idle * _IDLE_PAUSE)
            if self._deadline.left <= pause + attempt:
                raise SyncError(f"others kept pushing to {self.name} for {self._deadline.seconds:g} s; sync again")
            time.sleep(pause)
            fetched = False

    def _integrate(self, replica: Replica, tip: str | None) -> None:
        """Makes the head descend from `tip`."""
        state, objects = replica.state, replica.objects
        if tip == state.tip:
            self._terms.on_accepted()
            return
        if tip is None:
            self._lost_branch(replica)
            return
        theirs = objects.tree(tip)
        records.check_format(objects, theirs, self.name)
        base = lineage.quick_merge_base(objects, state.head, state.tip, tip)
        rewritten = not base and state.tip is not None and state.tip not in lineage.ancestors(objects, tip)
        adopting = rewritten and self._consent.adopt_remote
        if rewritten and not (adopting or self._consent.restore_remote):
            raise SyncError(
                f"{self.name} was rewritten or rolled back, so nothing was synced; run flyto-memory sync with "
                "--restore-remote to put back what it lost, or with --adopt-remote to make this folder match it"
            )
        if state.tip is None:
            self._check_foreign(theirs)
        self._terms.on_accepted()
        if records.SHARED in theirs:
            self._become_shared(replica, tip)
        if state.head != tip:
            base = state.tip if adopting else base or lineage.merge_base(objects, state.head, tip)
            if state.head in (None, base):
                head = replica.commit(replica.tidy(theirs), [tip], "Tidy")
            elif base == tip:
                head = state.head or tip
            else:
                tree, conflicts = replica.merge(objects.tree(base), objects.tree(state.head), theirs)
                # Whoever rewrote the branch may have been purging something, which our history would bring back.
                head = replica.commit(replica.tidy(tree), [tip, None if adopting else state.head], "Merge", conflicts)
            if rewritten and not adopting:
                state.unsent = objects.stored()
        else:
            head = tip
        replica.move(head, tip)
        replica.save()

    def _check_foreign(self, tree: Tree) -> None:
        if tree and records.FORMAT not in tree and not self._consent.adopt_remote:
            shown = some([path.encode(errors="replace").decode() for path in sorted(tree)])
            raise SyncError(
                f"{self.name} holds other content ({shown}), so nothing was synced; choose another branch, or pass "
                "--adopt-remote to take its markdown files as memories"
            )

    def _lost_branch(self, replica: Replica) -> None:
        if not self._consent.restore_remote:
            raise SyncError(
                f"{self.name} no longer exists on the remote, so nothing was synced; run flyto-memory sync "
                "--restore-remote to put it back from this machine, or flyto-memory sync init to use another"
            )
        replica.move(replica.state.head, None)
        replica.state.unsent = replica.objects.stored()
        replica.save()
