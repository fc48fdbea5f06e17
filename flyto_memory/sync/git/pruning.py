"""Removes git objects after a purge: from this machine's copy, and from a remote that is a folder on this machine."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Iterable
from urllib.parse import unquote

from flyto_memory.core.errors import SyncError
from flyto_memory.folder.checkout import repository_of
from flyto_memory.folder.paths import sync_folder
from flyto_memory.sync.commits.removal import remove_object
from flyto_memory.sync.git.failures import quoted
from flyto_memory.sync.git.process import GitProcess


def repository_on_disk(url: str) -> str | None:
    """The git folder that a URL names, if it is on this machine."""
    path = repository_of(unquote(url) if url.startswith("file://") else url, "")
    places = (os.path.join(path, ".git"), path, path + ".git") if os.path.isabs(path) else ()
    return next((place for place in places if os.path.isdir(os.path.join(place, "objects"))), None)


class Pruner:
    """Works on the repository at `directory`."""

    def __init__(self, git: GitProcess, directory: str) -> None:
        self._git = git
        self._directory = directory
        self._objects = os.path.join(directory, "objects")

    def _ask(self, *arguments: str, lines: Iterable[str] | None = None) -> list[str]:
        done = self._git.run(f"--git-dir={self._directory}", *arguments, lines=lines)
        if done.code:
            raise SyncError(f"cannot remove the old history from {self._directory}{quoted(done.error)}")
        return done.out.splitlines()

    def _existing(self, names: Iterable[str]) -> list[str]:
        answers = self._ask("cat-file", "--batch-check=%(objectname)", lines=names)
        return [answer for answer in answers if not answer.endswith(" missing")]

    def repack_only(self, ids: Collection[str]) -> None:
        """Replaces every pack with one of these objects and all that they reach. Nobody else may be using it."""
        packs = os.path.join(self._objects, "pack")
        os.makedirs(packs, exist_ok=True)
        names = self._ask("pack-objects", "--revs", "--quiet", os.path.join(packs, "pack"), lines=self._existing(ids))
        sync_folder(packs)
        # An index goes before its pack, so that a kill leaves none that points at nothing.
        for file in sorted(os.listdir(packs), key=lambda file: not file.endswith(".idx")):
            if not any(name in file for name in names):
                remove_object(os.path.join(packs, file))
        self._drop_commit_graph()

    def drop_replaced(self, branch: str, replaced: Callable[[str], bool]) -> list[str]:
        """Removes the `replaced` objects and what only they hold. Returns what keeps any of them there.

        `git gc --prune=now` would also take the objects of a push that is landing, and the owner's lost commits.
        """
        listed = self._ask("cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)")
        kinds = {line[:40]: line[41:] for line in listed}
        parents = self._old_commits([name for name in kinds if kinds[name] == "commit"], replaced)
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
        old = set(self._ask(*listing, "--no-walk=unsorted", "--stdin", lines=parents)) if parents else set()
        # A history that was dropped by hand before may hold the same text.
        old.update(filter(replaced, kinds))
        repository = f"--git-dir={self._directory}"
        is_head = self._git.run(repository, "symbolic-ref", "--quiet", "HEAD").out.strip() == branch
        for ref in (branch, "HEAD") if is_head else (branch,):
            # It fails where no log is kept.
            self._git.run(repository, "reflog", "expire", "--expire=never", "--expire-unreachable=now", ref)
        # This makes a loose object of whatever no ref reaches.
        self._ask("repack", "-A", "-d", "-q")
        live = set(self._ask(*listing, "--all", "--reflog", "--indexed-objects"))
        self._drop_commit_graph()
        # Commits go last, so that a purge that was cut short can be run again.
        for name in sorted(old - live, key=parents.__contains__):
            remove_object(os.path.join(self._objects, name[:2], name[2:]))
        obstacles = ["a pack that is marked .keep, or is borrowed"] if self._existing(old - live) else []
        if kept := live.intersection(parents):
            oldest = (f"--contains={name}" for name in kept if kept.isdisjoint(parents[name]))
            obstacles += self._ask("for-each-ref", "--format=%(refname)", *oldest) or ["a reflog or a work tree"]
        return obstacles

    def _old_commits(self, commits: list[str], replaced: Callable[[str], bool]) -> dict[str, list[str]]:
        """The parents of each replaced commit, and of each built on one: a push that lost a race leaves its objects."""
        lines = self._ask("rev-list", "--no-walk=unsorted", "--parents", "--stdin", lines=commits)
        parents = {name: rest for name, *rest in map(str.split, lines)}
        old = {name: rest for name, rest in parents.items() if any(map(replaced, (name, *rest)))}
        while later := {name for name in parents.keys() - old.keys() if not old.keys().isdisjoint(parents[name])}:
            old.update((name, parents[name]) for name in later)
        return old

    def _drop_commit_graph(self) -> None:
        """Removes git's cache of commits, which must name none that is gone."""
        remove_object(os.path.join(self._objects, "info", "commit-graph"))
        shutil.rmtree(os.path.join(self._objects, "info", "commit-graphs"), ignore_errors=True)
