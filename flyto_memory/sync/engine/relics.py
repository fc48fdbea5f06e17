"""Remembers the versions that never left this folder and may hold purged text, since `undo` can bring them back.

The branch's record of a purge knows only the versions that were pushed. This one sits beside the undo history.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.folder.history import History
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import RELICS, read_state, write_state
from flyto_memory.sync.commits.objects import Objects, Tree, blob_id
from flyto_memory.sync.commits.purged import PURGED, Purged, digest

_MOST = 50_000  # keeps the file within what a state file may hold


class Relics:
    """The first one that is made after a purge takes in the undo history, but for the `current` versions of files."""

    def __init__(self, folder: Folder, objects: Objects, tree: Tree, current: Collection[str]) -> None:
        self._folder, self._purge = folder, tree[PURGED]
        saved = read_state(folder, RELICS)
        self._digests = dict.fromkeys(str(saved.get("versions", "")).split())
        if saved.get("purge") != self._purge:
            purged = Purged(objects, tree)
            earlier = [
                blob_id(hand_bytes(old.before.data) if old.path == MEMORY_MD else old.before.data)
                for record in History(folder).records()
                for old in record.versions
                if old.before and purged.has_path(old.path)
            ]
            self._save(blob for blob in reversed(earlier) if blob not in current and not purged.has_version(blob))

    def __contains__(self, blob: str) -> bool:
        return digest(blob) in self._digests

    def add(self, blobs: Iterable[str]) -> None:
        if new := [blob for blob in blobs if blob not in self]:
            self._save(new)

    def _save(self, blobs: Iterable[str]) -> None:
        self._digests.update(dict.fromkeys(map(digest, blobs)))
        write_state(self._folder, RELICS, {"purge": self._purge, "versions": " ".join([*self._digests][-_MOST:])})
