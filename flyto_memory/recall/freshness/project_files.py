"""Finds the file of a project that a memory means by a path or a bare file name."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from functools import lru_cache

from flyto_memory.folder.git import ask_git

_GIT_SECONDS = 5
# A listing is kept for this many times what it cost, so that a large batch spends little of its time in git.
_KEPT_FOR = 20
_CLOCK_SLACK = 0.05


class _Listing:
    """What git tracks or would track. It is empty outside a repository, and where git is missing or slow."""

    def __init__(self, root: str) -> None:
        self.time = time.time()
        listed = ask_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", seconds=_GIT_SECONDS)
        self.paths = {path.rstrip("/") for path in (listed or "").split("\0") if path}
        self.by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            self.by_name[path.rpartition("/")[2]].append(path)
        self.expires = time.time() + (time.time() - self.time) * _KEPT_FOR

    def covers(self, path: str) -> bool:
        # A submodule is listed as one path.
        parts = path.split("/")
        return not self.paths or any("/".join(parts[: n + 1]) in self.paths for n in range(len(parts)))


class ProjectFiles:
    """A project's files, less those that git ignores: another clone lacks them, and would be told they are gone."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listing: _Listing | None = None

    def find(self, written: str) -> str | None:
        """The path that `written` is, or is the end of. None when it fits no file, or several."""
        name = written.rpartition("/")[2]
        full = os.path.join(self._root, written)
        if os.path.isfile(full):
            return written if self._listed(os.path.getctime(full) + _CLOCK_SLACK).covers(written) else None
        found = [path for path in self._listed(0).by_name.get(name, ()) if path.endswith("/" + written)]
        return found[0] if len(found) == 1 else None

    def _listed(self, since: float) -> _Listing:
        listing = self._listing
        if listing is None or not since < listing.time <= time.time() < listing.expires:
            listing = self._listing = _Listing(self._root)
        return listing


files_of = lru_cache(maxsize=8)(ProjectFiles)
