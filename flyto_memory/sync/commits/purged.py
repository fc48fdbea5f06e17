"""`.flyto-sync/purged`: what purges took off the branch, as short digests, one on each line.

With it a machine can still tell a purge from a rollback, and an old copy of a file from a new one.
"""

from __future__ import annotations

from collections.abc import Iterable

from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import Objects, Tree, blob_id, is_plain

PURGED = records.ROOT + "purged"


def digest(text: str) -> str:
    return blob_id(text.encode(errors="surrogatepass"))[:12]


class Purged:
    """The record in a tree. It is empty if the branch was never purged."""

    def __init__(self, objects: Objects, tree: Tree) -> None:
        entry = tree.get(PURGED)
        self._lines = set(objects.read(entry).decode(errors="replace").split()) if entry and is_plain(entry) else set()

    def __bool__(self) -> bool:
        return bool(self._lines)

    def has_commit(self, commit: str) -> bool:
        return "c" + digest(commit) in self._lines

    def has_version(self, blob: str) -> bool:
        """Whether a file once held these bytes, and had changed, moved or gone by the time of a purge."""
        return "v" + digest(blob) in self._lines

    def has_object(self, name: str) -> bool:
        return self.has_commit(name) or self.has_version(name)

    def has_conflict(self, conflict: records.Conflict) -> bool:
        return self.has_version(conflict.local) or self.has_version(conflict.remote)

    def has_path(self, path: str) -> bool:
        """Whether such a file was at this path."""
        return "p" + digest(path) in self._lines

    def extended(self, commits: Iterable[str], versions: Iterable[tuple[str, str]]) -> bytes:
        """The record's file with these commits, and these pairs of path and blob, added."""
        lines = self._lines | {"c" + digest(commit) for commit in commits}
        for path, blob in versions:
            lines.update(("p" + digest(path), "v" + digest(blob)))
        return "".join(f"{line}\n" for line in sorted(lines)).encode()
