"""Remembers which file each imported memory came from, and tells whether it has been edited since."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from flyto_memory.core.entry import Entry
from flyto_memory.core.names import ARCHIVE
from flyto_memory.editor.transfer.record import SUMMARY_CHARS, is_stamped, opening, stamp
from flyto_memory.folder.history import History
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import IMPORTS, parse_json, read_own, write_state

ACTION = "import"


class Row(NamedTuple):
    """What an import wrote. `key` tells the record from the others of its `origin`, and `mark` finds a renamed memory.

    `revision` is empty for a file that holds edits made here. With `rule`, its scope came from its place in a project.
    """

    origin: str
    key: str
    revision: str
    mark: str
    rule: bool


def mark_of(entry: Entry) -> str:
    return entry.source if entry.source and is_stamped(entry) else stamp(entry.content or entry.name)


def unnumbered(name: str) -> str:
    """A name without the number that an import gave it because it was taken."""
    return re.sub(r" \(\d+\)$", "", name)


def has_its_words(entry: Entry) -> bool:
    """Whether a memory's name, description and text are still those of its stamp."""
    names = {entry.name, unnumbered(entry.name)}
    if any(entry.source == stamp(name, entry.description, entry.content) for name in names):
        return True
    # A section's stamp leaves out its description, which was made from its heading or the start of its text.
    texts = (entry.content, entry.content.partition("\n")[2] or entry.content)
    made = entry.description in names or entry.description.endswith(tuple(opening(t, SUMMARY_CHARS) for t in texts))
    return made and any(entry.source == stamp(name, entry.content) for name in names)


class Ledger:
    """The `rows` of a folder, by the path that each memory has now. It is this machine's own, and may be lost."""

    def __init__(self, folder: Folder, entries: Sequence[Entry]) -> None:
        self._folder = folder
        self.rows: dict[str, Row] = {}
        file = read_own(folder, IMPORTS)
        self._stored = parse_json(file.data).get("memories") if file else None
        by_path, moved = {entry.path: entry for entry in entries}, {}
        for path, values in self._stored.items() if isinstance(self._stored, dict) else ():
            match values:
                case [str(origin), str(key), str(revision), str(mark), bool(rule)]:
                    row = Row(origin, key, revision, mark, rule)
                    if path in by_path:
                        self.rows[path] = row
                    elif ARCHIVE + path in by_path:
                        self.rows.setdefault(ARCHIVE + path, row)
                    else:
                        moved[mark] = row
        for entry in entries if moved else ():
            with contextlib.suppress(KeyError):
                if entry.path not in self.rows:
                    self.rows[entry.path or ""] = moved.pop(mark_of(entry))

    @cached_property
    def batches(self) -> dict[str, tuple[int, set[str]]]:
        """For each path that an import in the history wrote, the batch that added it and the revisions written."""
        found: dict[str, tuple[int, set[str]]] = {}
        for record in History(self._folder).records():
            for version in record.versions if record.action == ACTION else ():
                found[version.path] = (record.id, {version.after, *found.get(version.path, (0, ()))[1]})
        return found

    def is_untouched(self, entry: Entry) -> bool:
        """Whether the file is byte for byte one that an import wrote."""
        path = entry.path or ""
        row = self.rows.get(path)
        if row and row.revision in (entry.revision, ""):
            return bool(row.revision)
        return entry.revision in self.batches.get(path, (0, ()))[1]

    def save(self) -> None:
        memories = {path: list(row) for path, row in self.rows.items()}
        if memories != (self._stored or {}):
            write_state(self._folder, IMPORTS, {"memories": memories})
