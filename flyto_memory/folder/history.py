"""The earlier bytes of every batch, one record each in `.flyto/history/`. Records are written through the journal."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import File, revision_of
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.memory_md.hand_lines import take_lines
from flyto_memory.core.names import MEMORY_MD, fold, lookup_keys
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import HISTORY, list_state

KEPT_BATCHES = 1000
KEPT_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class Batch:
    """One line of `history`: what was done, when, and to which files. A `LayeredStore` also gives the `layer`."""

    id: int
    time: datetime
    action: str
    paths: tuple[str, ...]
    layer: str | None = None


class Version(NamedTuple):
    """What one file held before a batch, and its revision afterwards ("" for none).

    For MEMORY.md these are about the hand-written text, and `text_after` holds it, so that undo can merge.
    """

    path: str
    before: File | None
    after: str
    text_after: bytes = b""


@dataclass(frozen=True)
class Record:
    """What undo needs of one batch. Batches in several folders that were one step have the same `tie`."""

    id: int
    time: datetime
    action: str
    versions: Sequence[Version]
    moves: Sequence[tuple[str, str]] = ()
    tie: str = ""

    @property
    def path(self) -> str:
        return f"{HISTORY}{self.id:08d}"

    @property
    def batch(self) -> Batch:
        return Batch(self.id, self.time, self.action, tuple(version.path for version in self.versions))

    def to_file(self) -> File:
        """One line of JSON, then the bytes that it gives the sizes of."""
        files = [
            [path, before and [len(before.data), before.mtime_ns, before.mode], after, len(text)]
            for path, before, after, text in self.versions
        ]
        action = f"{self.action} {self.tie}" if self.tie else self.action
        head = {"version": 1, "time": self.time.isoformat(), "action": action, "files": files, "moves": self.moves}
        blobs = [(before.data if before else b"") + text for _, before, _, text in self.versions]
        return File(b"".join([json.dumps(head).encode(), b"\n", *blobs]), None, 0o600)

    def without(self, paths: Collection[str], names: Collection[str]) -> Record:
        """This record with no trace of the memories at `paths`."""
        # Undoing one half of a move would remove a file and bring nothing back.
        gone = set(paths).union(*(move for move in self.moves if not set(move).isdisjoint(paths)))
        keys = set(map(fold, names)).union(*(lookup_keys(path, path) for path in paths))

        def scrub(data: bytes) -> bytes:
            text, form = decode(data)
            return encode(take_lines(text, lambda link: fold(link.target) in keys)[0], form)

        versions = []
        for version in self.versions:
            if version.path == MEMORY_MD:
                before = version.before and version.before._replace(data=scrub(version.before.data))
                version = version._replace(before=before, text_after=scrub(version.text_after))
                if version.text_after == (before.data if before else b""):
                    continue
            if version.path not in gone:
                versions.append(version)
        return replace(self, versions=versions, moves=[move for move in self.moves if gone.isdisjoint(move)])


class History:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def ids(self) -> list[int]:
        """The numbers of the stored batches, newest first."""
        return sorted(map(int, filter(str.isdecimal, list_state(self._folder, HISTORY))), reverse=True)

    def read(self, number: int) -> Record | None:
        """The record of one batch; None when it is missing or damaged."""
        try:
            found = self._folder.open(f"{HISTORY}{number:08d}", 1 << 40)
            if found is None:
                return None
            line, _, blobs = found[0].partition(b"\n")
            head, position, versions = json.loads(line), 0, []
            for path, before, after, text_size in head["files"]:
                middle = position + (before[0] if before else 0)
                file = before and File(blobs[position:middle], before[1], before[2])
                position = middle + text_size
                versions.append(Version(path, file, after, blobs[middle:position]))
            moves = [(source, target) for source, target in head["moves"]]
            action, _, tie = head["action"].partition(" #")
            record = Record(number, datetime.fromisoformat(head["time"]), action, versions, moves, tie and "#" + tie)
        except (ValueError, LookupError, TypeError, AttributeError, FlytoMemoryError):
            return None
        return record if position == len(blobs) else None

    def records(self) -> Iterator[Record]:
        return filter(None, map(self.read, self.ids()))

    def erase(self, newest: Record, paths: set[str], names: Collection[str]) -> dict[str, File | None]:
        """The writes that store `newest` and leave no record of these memories. `paths` gains their earlier paths."""
        writes: dict[str, File | None] = {}
        revisions = {revision_of(v.before.data) for v in newest.versions if v.before and v.path in paths}
        for number in [newest.id, *self.ids()]:
            record = newest if number == newest.id else self.read(number)
            if record is None:
                writes[f"{HISTORY}{number:08d}"] = None
                continue
            # A file that was moved by hand is known by its bytes.
            same = (version.path for version in record.versions if version.after in revisions)
            paths.update(path for path in same if not os.path.lexists(self._folder.join(path)))
            for source, target in reversed(record.moves):
                if target in paths:
                    paths.add(source)
            scrubbed = record.without(paths, names)
            if record is newest or scrubbed != record:
                writes[record.path] = scrubbed.to_file()
        return writes

    def prune(self) -> None:
        """Removes the oldest records that are over the limits. The newest always stays, whatever its size."""
        prune_state(self._folder, HISTORY, KEPT_BATCHES, KEPT_BYTES, by_name=True)


def prune_state(folder: Folder, under: str, count: int, size: int, *, by_name: bool = False) -> None:
    """Removes the oldest files of a state folder until the rest fit."""
    with contextlib.suppress(OSError):
        files = [(name, os.stat(folder.join(under + name))) for name in list_state(folder, under)]
        files.sort(key=lambda file: (0 if by_name else file[1].st_mtime_ns, file[0]), reverse=True)
        for position, (name, status) in enumerate(files):
            size -= status.st_size
            if position and (position >= count or size < 0):
                os.unlink(folder.join(under + name))
