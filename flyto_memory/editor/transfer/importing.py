"""Adds records to a store: only the new ones, never over another memory, and each failing alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from flyto_memory.core import names
from flyto_memory.core.changes import Put
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import GuardRejected, InvalidEntry, RevisionConflict, SecretDetected, UnsafePath
from flyto_memory.core.guards import checked, fields_of, guard_secrets
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.markdown.header_writer import write_new, write_over
from flyto_memory.core.names import HEADER_BYTES, NAME_CHARS
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.editor.transfer.exporting import KNOWN_KEYS, is_archived
from flyto_memory.editor.transfer.record import STAMP, ImportRecord, Skip, wording
from flyto_memory.editor.transfer.sources import AGENT_FILES
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner

# Few enough that other writers get their turn at the lock, and enough that most imports are one batch to undo.
BATCH = 2000
_REFUSALS = (GuardRejected, InvalidEntry, RevisionConflict, UnsafePath)
_NAME_STEM_CHARS = NAME_CHARS - len(" (1000000)")


class Added(NamedTuple):
    where: str
    name: str
    path: str


@dataclass
class Report:
    """What an import did. `batches` are the ids for `undo`, oldest first."""

    added: list[Added] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    batches: list[int] = field(default_factory=list)


def import_records(
    store: OwnStore,
    records: Iterable[ImportRecord | Skip],
    *,
    type: str | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Adds the new records; `type` is for those with none. After an interruption, a second run adds the rest."""
    report = Report()
    builder = _Builder(store, type, report.warnings)
    found = list(records)
    for start in range(0, len(found), BATCH):
        progress(start, len(found))
        ready = []
        for record in found[start : start + BATCH]:
            try:
                outcome = record if isinstance(record, Skip) else builder.build(record)
            except _REFUSALS as error:
                outcome = Skip(record.where, _reason(error))
            if isinstance(outcome, Skip):
                report.skipped.append(outcome)
            else:
                ready.append(outcome)
        if dry_run:
            report.added += [added for added, _ in ready]
        elif ready:
            _commit(store, ready, report, last=start + BATCH >= len(found))
    progress(len(found), len(found))
    report.warnings[:] = dict.fromkeys(report.warnings)
    return report


def _commit(store: OwnStore, ready: Sequence[tuple[Added, Put]], report: Report, *, last: bool) -> None:
    try:
        receipt = inner(store).write(WriteRequest([put for _, put in ready], action="import"))
    except _REFUSALS as error:
        # A batch is all or nothing, so halving it finds the record that only the gate could refuse.
        if half := len(ready) // 2:
            _commit(store, ready[:half], report, last=False)
            _commit(store, ready[half:], report, last=last)
        else:
            report.skipped.append(Skip(ready[0][0].where, _reason(error)))
        return
    report.added += [added for added, _ in ready]
    report.batches += filter(None, [receipt.batch])
    # Only the last batch's warnings still describe the store.
    report.warnings += receipt.warnings if last else ()


def _reason(error: Exception) -> str:
    if isinstance(error, SecretDetected):
        allow = f"flyto-memory config add secrets.allow {error.finding}"
        return f"it holds a secret ({error.rule}); take that out, or if it is harmless run: {allow}"
    return str(error)


class _Known:
    """Tells whether the store has a record already. An archived memory counts, so that an import revives nothing."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._paths: dict[object, str] = {}
        self._by_creation: dict[object, str] = {}
        for entry in entries:
            self.add(entry)
            if is_archived(entry):
                self.add(entry, archived=False)
            elif entry.created:
                self._by_creation[entry.name, entry.created] = entry.path or ""

    def add(self, entry: Entry, *, archived: bool | None = None) -> None:
        archived = is_archived(entry) if archived is None else archived
        for name in (entry.name, re.sub(r" \(\d+\)$", "", entry.name)):
            for key in self._keys(entry, name, archived):
                self._paths.setdefault(key, entry.path or "")

    def skip(self, record: ImportRecord, entry: Entry) -> Skip | None:
        text, *stamps = self._keys(entry, entry.name, is_archived(entry))
        if path := self._paths.get(text):
            return Skip(record.where, f"the store has it already, as {path}", known=True)
        if not record.whole:
            path = next(filter(None, map(self._paths.get, stamps)), None)
        elif not is_archived(entry):
            path = self._by_creation.get((entry.name, entry.created))
        return Skip(record.where, f"the store has another version of it, which is kept: {path}", True) if path else None

    @staticmethod
    def _keys(entry: Entry, name: str, archived: bool) -> list[object]:
        words = wording(name[:_NAME_STEM_CHARS], entry.description, entry.content)
        stamped = (entry.source or "").startswith(STAMP)
        return [(archived, words), entry.source] if stamped else [(archived, words)]


class _Builder:
    """Makes each record into a new file.

    The gate gets exact bytes, not an `Add`: a note keeps its own header, and an old memory must not be handed today's
    code as its evidence.
    """

    def __init__(self, store: OwnStore, type: str | None, warnings: list[str]) -> None:
        inside = inner(store)
        self._settings, self._types, self._exists = inside.settings, store.types, inside.backend.exists
        self._type = self._types.parse(type).name if type else None
        self._now = self._settings.now().replace(microsecond=0)
        self._warnings = warnings
        live, archived = store.list(include_expired=True), store.list(archived=True)
        self._known = _Known(live + archived)
        self._old_names = {names.fold(entry.name): entry.path for entry in live}
        self._names = set(self._old_names)
        self._paths = {names.fold(entry.path or "") for entry in live + archived}
        self._numbers: Counter[str] = Counter()

    def build(self, record: ImportRecord) -> tuple[Added, Put] | Skip:
        entry = record.entry if record.data else checked(record.entry)
        if skip := self._known.skip(record, entry):
            return skip
        if (allow := self._settings.allow) is not None:
            guard_secrets({"record": "\n".join(fields_of(entry).values())}, {}, allow)
        name = self._free_name(entry, record.whole)
        placed = replace(entry, name=name, path=self._free_path(entry.path, name))
        data = self._bytes(record, placed)
        path = placed.path or ""
        if len(data) > HEADER_BYTES:
            read_entry(path, data)

        self._known.add(replace(entry, path=path))
        self._paths.add(names.fold(path))
        if not is_archived(placed):
            self._names.add(names.fold(name))
        self._warnings += record.remarks
        if name != entry.name:
            # Only the user knows whether this is a changed record or its namesake, so neither is retired.
            old = self._old_names.get(names.fold(entry.name))
            advice = f"; if it replaces {old}, archive that" if old else ""
            self._warnings.append(f'{record.where}: another memory has its name, so it is "{name}"{advice}')
        return Added(record.where, name, path), Put(path, data, expect="", mtime_ns=record.mtime_ns)

    def _free_name(self, entry: Entry, whole: bool) -> str:
        # Memories that shared a name where they came from, in two subfolders say, may share it here.
        key, name = names.fold(entry.name), entry.name
        if is_archived(entry) or key not in (self._old_names if whole else self._names):
            return name
        while names.fold(name) in self._names:
            self._numbers[key] += 1
            name = f"{entry.name[:_NAME_STEM_CHARS].rstrip()} ({self._numbers[key] + 1})"
        return name

    def _free_path(self, wanted: str | None, name: str) -> str:
        if not (wanted and _is_fit(wanted)):
            folder = names.ARCHIVE if (wanted or "").startswith(names.ARCHIVE) else ""
            wanted = names.new_path(name, lambda _: False, folder)
        path = wanted
        while names.fold(path) in self._paths or self._exists(path):
            self._numbers[wanted] += 1
            path = f"{wanted[:-3]}-{self._numbers[wanted] + 1}.md"
        return path

    def _bytes(self, record: ImportRecord, entry: Entry) -> bytes:
        if not record.whole:
            return write_new(self._completed(entry))
        if entry.type and not self._types.is_registered(entry.type):
            self._warnings.append(f'the type "{entry.type}" is kept but not defined here; see flyto-memory types')
        entry = replace(entry, type=entry.type or self._type)
        if record.data is None:
            return _with_header(write_new(entry), record)
        if entry == record.entry:
            return record.data
        return write_over(entry.path or "", record.data, replace(entry, updated=None))

    def _completed(self, entry: Entry) -> Entry:
        kind, metadata = entry.type, entry.metadata
        if kind and not self._types.is_registered(kind):
            self._warnings.append("a type that is not defined here is kept in the metadata, as imported_type")
            kind, metadata = None, {**metadata, "imported_type": kind}
        dated = entry.updated or entry.created
        updated = dated or self._now
        kind = self._types.parse(kind or self._type).name
        entry = replace(entry, type=kind, metadata=metadata, created=entry.created or updated, updated=updated)
        cite, project = self._settings.recall.cite, self._settings.project
        return cite(entry, None, project) if cite and project and not dated else entry


def _is_fit(path: str) -> bool:
    """Whether a record may have the path that it asks for."""
    try:
        names.check_portable(names.check_relative(path))
    except UnsafePath:
        return False
    return names.is_memory(path.removeprefix(names.ARCHIVE)) and path.rpartition("/")[2].lower() not in AGENT_FILES


def _with_header(data: bytes, record: ImportRecord) -> bytes:
    if not record.header:
        return data
    document = Document(data)
    # The header has the key itself where the list alone would lose some of it.
    for key in {key.strip("\"'").lower() for key in record.header}.intersection(TRIGGERS):
        document.set(key, None)
    content, before = document.content, set(document.fields)
    for key, raw in record.header.items():
        document.splice(document.tail, document.tail, f"{key}:{raw}".encode(errors="replace").decode().split("\n"))
    added = document.fields.keys() - before
    if document.content != content or len(added) != len(record.header) or added & KNOWN_KEYS:
        raise InvalidEntry("its header keys do not make a valid header; remove them from the record")
    return document.to_bytes()
