"""Works out the writes that leave no trace of an erased memory in `.flyto/`, and every trace of the others."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

from flyto_memory.core.changes import ERASED, Receipt
from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import File
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.trigger_keys import read_aliases
from flyto_memory.core.memory_md.hand_lines import take_lines
from flyto_memory.core.names import MEMORY_MD, fold, is_memory, lookup_keys, new_path
from flyto_memory.folder import state, usage
from flyto_memory.folder.history import History, Record, Version, record_path
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.receipts import Receipts, without
from flyto_memory.folder.trail import Share, Trail


class Erasure:
    """The erasure of each memory that the batch `newest` moves to `ERASED`. `writes` also stores that batch.

    `paths` has the paths that they had, less those that another memory has had since. `revisions` has those of
    their known versions.
    """

    def __init__(self, folder: Folder, newest: Record) -> None:
        self._folder = folder
        self._trail = Trail(folder)
        self._ever: set[str] = set()
        self._taken: set[str] = set()  # the paths at which a later batch met another memory
        self._others: dict[tuple[int | None, str], str] = {}  # by batch and path, the revision left of another
        self._links: dict[str, set[str]] = {}  # by path, the targets by which MEMORY.md then linked to ours
        self._every_link: set[str] = set()
        self._names: set[str] = set()
        self.paths = {source for source, target in newest.moves if target == ERASED}
        self.revisions = self._trail.revisions
        self.writes: dict[str, File | None] = {newest.path: self._scrubbed(newest).to_file()}
        history = History(folder)
        for number in history.ids():
            if (record := history.read(number, strict=True)) is None:
                self.writes[record_path(number)] = None
            elif (scrubbed := self._scrubbed(record)) != record:
                self.writes[record.path] = scrubbed.to_file()
        self.writes |= Receipts(folder).rewritten(self.scrub) | usage.without(folder, self.paths)
        for path in state.KEYED_BY_PATH:
            if (file := state.read_own(folder, path)) is not None:
                values = _without(state.parse_json(file.data), self.paths)
                self.writes[path] = File(json.dumps(values).encode(), None, 0o600)
        self.writes |= {**dict.fromkeys(state.REMOVED_BY_ERASE), state.SCRUB: File(b"")}

    def scrub(self, receipt: Receipt) -> Receipt:
        def is_erased(path: str, revision: str | None) -> bool:
            other = self._others.get((receipt.batch, path))
            return path in self._ever and (other is None or revision not in (None, other))

        return without(receipt, is_erased)

    def covers(self, path: str, name: str) -> bool:
        """Whether the memory that was last known by this path and name is one of these."""
        return path in self.paths or (fold(name) in self._names and not os.path.lexists(self._folder.join(path)))

    def unlinked(self, data: bytes) -> bytes:
        """A text of MEMORY.md without its lines about these memories."""
        return _unlinked(data, self._every_link)

    def _scrubbed(self, record: Record) -> Record:
        """The record as if these memories had never been."""
        share = self._trail.step(record)
        ours = {*share.before, *share.after, *(path for move in share.moves for path in move)} - {ERASED}
        self._ever |= ours
        self._names.update(mark.name for mark in share.before.values())
        self.paths.update(path for path in ours - self._taken if not os.path.lexists(self._folder.join(path)))
        for path in filter(is_memory, ours):
            name = share.before[path].name if path in share.before else path
            self._links.setdefault(path, set()).update(lookup_keys(name, path, self._aliases(record, path, share)))
            self._every_link |= self._links[path]
        versions = [*filter(None, (self._rest_of(version, share) for version in record.versions))]
        for version in versions:
            self._taken.add(version.path)
            self._others[record.id, version.path] = version.after
            if version.path not in share.before:
                self._links.pop(version.path, None)
        moves = [move for move in record.moves if move not in share.moves and move[0] not in share.before]
        return replace(record, versions=versions, moves=moves)

    def _aliases(self, record: Record, path: str, share: Share) -> list[str]:
        """The other names that our memory had before this batch, less those that lead to another memory's file."""
        olds = [old.before for old in record.versions if old.path == path and old.before and path in share.before]
        files = {name: new_path(name, lambda _: False) for old in olds for name in read_aliases(Document(old.data))}
        return [name for name, at in files.items() if at in self._ever or not os.path.lexists(self._folder.join(at))]

    def _rest_of(self, version: Version, share: Share) -> Version | None:
        path, before, after, text_after = version
        if path in share.before:
            before = None
        if path in share.after:
            after, text_after = "", b""
        if path == MEMORY_MD:
            links = set().union(*self._links.values())
            before, text_after = (
                before and before._replace(data=_unlinked(before.data, links)),
                _unlinked(text_after, links),
            )
            if text_after == (before.data if before else b""):
                return None
        return Version(path, before, after, text_after) if before or after else None


def _unlinked(data: bytes, targets: set[str]) -> bytes:
    text, form = decode(data)
    rest, taken = take_lines(text, lambda link: fold(link.target) in targets)
    return encode(rest, form) if taken else data


def _without(value: Any, paths: set[str]) -> Any:
    """A JSON value with no key, and no item of a list, that is one of `paths`."""
    if isinstance(value, dict):
        return {key: _without(item, paths) for key, item in value.items() if key not in paths}
    if isinstance(value, list):
        return [_without(item, paths) for item in value if not (isinstance(item, str) and item in paths)]
    return value
