"""A change as a person is shown it: its files, their diffs and a name. It touches no disk."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from flyto_memory.core.authors import Author
from flyto_memory.core.encoding import decode, split_lines
from flyto_memory.core.entry import revision_of
from flyto_memory.core.escaping import printable
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_values
from flyto_memory.core.names import ARCHIVE
from flyto_memory.folder.state import key_of
from flyto_memory.sync.merge.moves import can_move, find_moves

CHANGE, PROPOSAL = "change", "proposal"
Versions = Mapping[str, tuple[bytes | None, bytes | None]]
"""Each path's bytes before and after, with None for no file."""
# difflib's time grows with the square of the lines that differ.
_MOST_COMPARED = 4000


class FileChange(NamedTuple):
    """One file, with None for no file. `source` is the path that it moved from, if it moved."""

    path: str
    before: bytes | None
    after: bytes | None
    source: str | None = None

    @property
    def action(self) -> str:
        if self.source:
            was, now = self.source.startswith(ARCHIVE), self.path.startswith(ARCHIVE)
            return "renamed" if was == now else "archived" if now else "restored"
        return "added" if self.before is None else "removed" if self.after is None else "changed"

    @property
    def names(self) -> list[tuple[str, str]]:
        """Its name and path now, and before."""
        sides = ((self.path, self.after), (self.source or self.path, self.before))
        return [(_name(path, data), path) for path, data in sides if data is not None] or [(self.path, self.path)]

    def diff(self) -> str:
        """A unified diff. Each invisible character is spelt out, or a person could approve text that they never saw."""
        old, new = (split_lines(decode(data or b"")[0].replace("\r\n", "\n")) for data in (self.before, self.after))
        source = "/dev/null" if self.before is None else self.source or self.path
        lines = [f"--- {source}", f"+++ {'/dev/null' if self.after is None else self.path}"]
        return "".join(_visible(line.removesuffix("\n")) + "\n" for line in (*lines, *_hunks(old, new)))


class Waiting(NamedTuple):
    """An agent's `CHANGE` on this machine, or somebody's `PROPOSAL` on a `branch` whose commit is `head`.

    `id` is a digest of the text, so it names exactly what was shown. A change is `held` if it cannot leave unapproved.
    """

    id: str
    kind: str
    layer: str
    name: str
    action: str
    author: Author
    time: datetime
    files: tuple[FileChange, ...]
    held: bool = False
    note: str = ""
    branch: str = ""
    head: str = ""

    @property
    def paths(self) -> list[str]:
        return [path for file in self.files for path in (file.source, file.path) if path]


def file_changes(versions: Versions, moves: Iterable[tuple[str, str]] = ()) -> tuple[FileChange, ...]:
    """The files, with both ends of a move as one. Moves come first; those not given are told from the text."""
    gone = {path: old for path, (old, new) in versions.items() if old is not None and new is None and can_move(path)}
    added = {path: new for path, (old, new) in versions.items() if new is not None and old is None and can_move(path)}
    pairs = [*find_moves(gone, added).items(), *(move for move in moves if move[0] in gone and move[1] in added)]
    sources = {target: source for source, target in dict(pairs).items()}
    moved = [FileChange(target, gone[source], added[target], source) for target, source in sorted(sources.items())]
    rest = sorted(versions.keys() - sources.keys() - set(sources.values()))
    return (*moved, *(FileChange(path, *versions[path]) for path in rest))


def id_of(layer: str, versions: Versions) -> str:
    revisions = [(path, *(data is not None and revision_of(data) for data in pair)) for path, pair in versions.items()]
    return key_of(ascii([layer, sorted(revisions)]))[:12]


def _name(path: str, data: bytes) -> str:
    return str(read_values(Document(data), path, [])["name"]) if can_move(path) else path


def _hunks(old: list[str], new: list[str]) -> list[str]:
    if len(set(old).symmetric_difference(new)) > _MOST_COMPARED:
        return [f"@@ -1,{len(old)} +1,{len(new)} @@", *("-" + line for line in old), *("+" + line for line in new)]
    return list(difflib.unified_diff(old, new))[2:]


def _visible(line: str) -> str:
    if printable(line) == line and "\n" not in line:
        return line
    return "".join(char if printable(char) == char != "\n" else f"<U+{ord(char):04X}>" for char in line)
