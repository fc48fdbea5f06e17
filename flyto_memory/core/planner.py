"""Turns a batch of changes into the files to write. Every store plans with this, and it touches no disk."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from flyto_memory.core import limits, names
from flyto_memory.core.changes import Add, Archive, Change, Delete, Put, Rename, Restore, Supersede, Update
from flyto_memory.core.draft import Draft, View
from flyto_memory.core.encoding import decode
from flyto_memory.core.entry import Entry, is_expired, revision_of
from flyto_memory.core.errors import InvalidEntry, NotFound, RevisionConflict, UnsafePath
from flyto_memory.core.file import File
from flyto_memory.core.guards import Guard, checked, checked_name, fields_of, guard_secrets
from flyto_memory.core.header import read_entry
from flyto_memory.core.header_writer import is_rewritable, open_for_edit, write_new, write_over
from flyto_memory.core.relink import drop_index_lines, relink, return_index_lines
from flyto_memory.core.scalars import read_list, write_value
from flyto_memory.core.secrets import mask
from flyto_memory.core.types import TypeRegistry

_ARCHIVE_KEYS = ("superseded_by", "archive_reason", "index_lines")


class Rules(NamedTuple):
    """What a store brings to a plan. `allow` is None when the secret guard is off; `prepare` may add refs."""

    now: datetime
    types: TypeRegistry
    allow: Collection[str] | None = ()
    guards: Sequence[Guard] = ()
    prepare: Callable[[Entry, Entry | None], Entry] | None = None


class Plan:
    """The outcome of a batch. To a plan, MEMORY.md holds its hand-written text alone."""

    def __init__(self, view: View, rules: Rules, changes: Sequence[Change | Put]) -> None:
        if len(changes) > limits.BATCH_CHANGES and not all(isinstance(change, Put) for change in changes):
            raise InvalidEntry(f"{len(changes):,} changes are over the limit of 10,000 for a batch; split it")
        self._rules = rules
        self._draft = draft = Draft(view, int(rules.now.timestamp()) * 10**9)
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.moves: list[tuple[str, str]] = []
        self.erased: list[str] = []
        self.replaced = False
        for change in changes:
            self._plan(change)
        self.before = draft.before
        self.writes = {
            path: file
            for path, file in draft.writes.items()
            if (file and file.data) != ((old := draft.before[path]) and old.data)
        }

    def entry_at(self, path: str) -> Entry | None:
        """The memory that the batch leaves at `path`, if it is one that can be read."""
        return self._draft.readable(path)

    def _plan(self, change: Change | Put) -> None:
        match change:
            case Add():
                path = self._add(checked(change.entry), change.replace)
            case Update():
                path = self._update(checked(change.entry), change.expect)
            case Rename():
                path = self._rename(change)
            case Supersede():
                path = self._supersede(change)
            case Archive():
                path = self._archive(self._find(change.name, change.expect), change.reason)
            case Restore():
                path = self._restore(change.name)
            case Delete():
                return self._delete(change)
            case Put():
                return self._put(change)
            case _:
                raise InvalidEntry(f"a batch holds changes such as Add(entry), not {type(change).__name__}")
        self.entries.append(self._draft.entry(path))
        return None

    def _find(self, name: str, expect: str | None = None, *, or_archived: bool = False) -> str:
        if not isinstance(name, str):
            raise InvalidEntry(f"a memory is named by text, not {type(name).__name__}")
        path = names.choose(name, self._draft.named(name)) or (self._find_archived(name) if or_archived else None)
        if path is None and or_archived and _is_plain_memory_path(name) and self._draft.read(name):
            path = name
        if path is None:
            raise NotFound(f'no memory is named "{mask(name)}"; list the memories to see their names')
        self._expect(path, expect, name)
        return path

    def _find_archived(self, name: str) -> str | None:
        found = self._draft.named(name, archived=True)
        homes = {path.removeprefix(names.ARCHIVE): other for other, path in found}
        home = names.choose(name.removeprefix(names.ARCHIVE), ((other, path) for path, other in homes.items()))
        return home and names.ARCHIVE + home

    def _expect(self, path: str | None, expect: str | None, name: str) -> None:
        if expect is None:
            return
        file = self._draft.read(path) if path else None
        if expect != (revision_of(file.data) if file else ""):
            raise RevisionConflict(f'"{mask(name)}" changed since you read it; read it again and retry')

    def _existing(self, entry: Entry) -> str | None:
        """The file that saving `entry` would replace. A stem or another letter case is no reason to overwrite."""
        if entry.path is not None:
            _check_memory_path(entry.path)
            return entry.path if self._draft.read(entry.path) else None
        paths = self._same_name(entry.name)
        return names.only(entry.name, paths) if paths else None

    def _same_name(self, name: str) -> list[str]:
        return [path for other, path in self._draft.named(name) if names.same_name(other, name)]

    def _check_name_free(self, name: str, own_path: str | None = None) -> None:
        if others := [path for path in self._same_name(name) if path != own_path]:
            raise RevisionConflict(f'"{mask(name)}" already exists as {others[0]}; update it, or choose another name')

    def _check_path_free(self, path: str) -> str:
        _check_memory_path(path)
        names.check_portable(path)
        if names.fold(path) == names.fold(names.INDEX) or self._draft.taken(path):
            raise RevisionConflict(f"{path} already exists, perhaps in another letter case; choose another path")
        return path

    def _add(self, entry: Entry, may_replace: bool) -> str:
        if may_replace and self._existing(entry):
            return self._update(entry, None)
        if entry.path is None:
            self._check_name_free(entry.name)
        path = self._check_path_free(entry.path) if entry.path else names.new_path(entry.name, self._draft.taken)
        self._guard_secrets(fields_of(entry), {})
        for other, other_path in self._draft.named(entry.name):
            if names.fold(other) == names.fold(entry.name):
                self.warnings.append(f"{path} is new, and {other_path} has the same name but for letter case or folder")
        updated = entry.updated or self._rules.now
        kind = self._rules.types.parse(entry.type).name
        entry = replace(entry, type=kind, created=entry.created or updated, updated=updated, path=path)
        entry = self._rules.prepare(entry, None) if self._rules.prepare else entry
        self._write(path, File(write_new(entry)), None)
        return path

    def _update(self, entry: Entry, expect: str | None) -> str:
        path = self._existing(entry)
        self._expect(path, expect, entry.name)
        if path is None:
            if expect == "":
                return self._add(entry, False)
            raise NotFound(f'no memory is named "{mask(entry.name)}"; add it instead')
        old, file = self._draft.entry(path), self._draft.file(path)
        # A date from an earlier reading of this file is not one that the caller chose.
        chosen = entry.updated not in (None, old.updated) and not (
            entry.path and entry.revision not in (None, old.revision)
        )
        updated = entry.updated if chosen else self._rules.now
        if entry.path is None:
            entry = _filled_from(old, entry, self._rules.now)
        entry = replace(entry, type=entry.type or old.type, created=entry.created or old.created, path=path)
        self._guard_secrets(fields_of(entry), fields_of(old))
        if entry.type != old.type:
            self._rules.types.parse(entry.type)
        if entry.name != old.name:
            self._check_name_free(entry.name, path)
        entry = self._rules.prepare(entry, old) if self._rules.prepare else entry
        self.replaced = True
        if chosen or replace(entry, updated=old.updated, revision=old.revision) != old:
            self._write(path, File(write_over(path, file.data, replace(entry, updated=updated)), None, file.mode), old)
        return path

    def _guard_secrets(self, new: dict[str, str], old: dict[str, str]) -> None:
        if self._rules.allow is not None:
            guard_secrets(new, old, self._rules.allow)

    def _write(self, path: str, file: File, old: Entry | None) -> None:
        self._draft.write(path, file)
        new = self._draft.entry(path)
        for guard in self._rules.guards:
            guard(new, old)

    def _move(self, source: str, target: str, data: bytes) -> None:
        file = self._draft.file(source)
        self._draft.write(source, None)
        # The mtime goes along, since it is the age of a memory with no date.
        self._draft.write(target, file._replace(data=data))
        self.moves.append((source, target))

    def _rename(self, change: Rename) -> str:
        path = self._find(change.name, change.expect)
        old, name = self._draft.entry(path), checked_name(change.to)
        if change.path is None:
            self._check_name_free(name, path)
            folder = path[: path.rfind("/") + 1]
            target = names.new_path(name, lambda other: other != path and self._draft.taken(other), folder)
            # On some systems, a move that changes only letter case would remove the file that it just wrote.
            target = path if names.fold(target) == names.fold(path) else target
        else:
            target = path if change.path == path else self._check_path_free(change.path)
        data = write_over(target, self._draft.file(path).data, replace(old, name=name, updated=None))
        relink(self._draft, old, name, target)
        if (relinked := self._draft.entry(path)).content != old.content:
            data = write_over(target, data, replace(relinked, name=name, updated=None))
        self._move(path, target, data)
        return target

    def _supersede(self, change: Supersede) -> str:
        path = self._find(change.name, change.expect)
        old, file = self._draft.entry(path), self._draft.file(path)
        if isinstance(change.by, str):
            successor = self._find(change.by)
            if successor == path:
                raise InvalidEntry(f"{path} cannot supersede itself; name another memory")
        else:
            entry = checked(change.by)
            if entry.path == path:
                entry = replace(entry, path=None, revision=None, created=None, updated=None)
            entry = replace(entry, type=entry.type or old.type)
            if entry.path is None and names.same_name(entry.name, old.name):
                # The successor takes over the file, so every link already leads to it.
                successor = self._update(replace(entry, path=path, metadata={**old.metadata, **entry.metadata}), None)
                self._shelve(path, file, {"superseded_by": successor, "archive_reason": change.reason})
                return successor
            successor = self._add(entry, True)
        relink(self._draft, old, self._draft.entry(successor).name, successor)
        self._archive(path, change.reason, successor)
        return successor

    def _archive(self, path: str, reason: str | None, successor: str | None = None) -> str:
        file = self._draft.file(path)
        lines = drop_index_lines(self._draft, path) if is_rewritable(file.data) else []
        self._draft.write(path, None)
        return self._shelve(path, file, {"superseded_by": successor, "archive_reason": reason, "index_lines": lines})

    def _shelve(self, path: str, file: File, notes: dict[str, object]) -> str:
        """Puts a copy of `file` in the archive, with the notes that a restore needs and then removes."""
        self._draft.named(path, archived=True)
        target = names.free_path(names.ARCHIVE + path, self._draft.taken, "~")
        if any(notes.values()) and is_rewritable(file.data):
            document = open_for_edit(path, file.data)
            for key, value in notes.items():
                if value:
                    document.set(
                        key,
                        write_value(mask(value)[:500] if key == "archive_reason" and isinstance(value, str) else value),
                    )
            file = file._replace(data=document.to_bytes())
        self._draft.write(target, file)
        self.moves.append((path, target))
        return target

    def _restore(self, name: str) -> str:
        path = self._find_archived(name)
        if path is None:
            raise NotFound(f'no archived memory is named "{mask(name)}"; list the archive to see their names')
        data = self._draft.file(path).data
        home = re.sub(r"~\d+(?=\.\w\w$)", "", path.removeprefix(names.ARCHIVE))
        self._check_name_free(read_entry(home, data).name)
        target = names.free_path(home, lambda other: other == names.INDEX or self._draft.taken(other), "-")
        if is_rewritable(data):
            document = open_for_edit(path, data)
            try:
                return_index_lines(self._draft, read_list(document.raw("index_lines")), home, target)
            except ValueError:
                self.warnings.append(f"{path}: index_lines could not be read, so MEMORY.md lists the memory anew")
            for key in _ARCHIVE_KEYS:
                if document.raw(key).strip() not in ("", "[]"):
                    document.set(key, None)
            data = document.to_bytes()
        self._move(path, target, data)
        return target

    def _delete(self, change: Delete) -> None:
        path = self._find(change.name, change.expect, or_archived=True)
        if names.is_memory(path):
            drop_index_lines(self._draft, path)
        self._draft.write(path, None)
        self.erased.append(path)

    def _put(self, change: Put) -> None:
        path = names.check_relative(change.path)
        if not names.is_stored(path):
            raise UnsafePath(f"{path!r} is not a memory, an archived memory, a type or MEMORY.md")
        self._expect(path, change.expect, path)
        old = self._draft.read(path)
        if change.data is None:
            self._draft.write(path, None)
            if change.erase:
                self.erased.append(path)
            return
        file = File(change.data, change.mtime_ns, old.mode if old else change.mode)
        if change.guarded:
            self._guard_secrets({f"file {path}": decode(file.data)[0]}, {"file": decode(old.data)[0]} if old else {})
        if change.guarded and names.is_memory(path):
            self._write(path, file, self._draft.readable(path))
        else:
            self._draft.write(path, file)
        self.replaced = self.replaced or old is not None


def _filled_from(old: Entry, entry: Entry, now: datetime) -> Entry:
    return replace(
        entry,
        name=old.name,
        description=entry.description or old.description,
        tags=entry.tags or old.tags,
        source=entry.source or old.source,
        pinned=entry.pinned or old.pinned,
        expires=entry.expires or (None if is_expired(old, now) else old.expires),
        metadata={**old.metadata, **entry.metadata},
        refs=entry.refs or old.refs,
        superseded_by=entry.superseded_by or old.superseded_by,
    )


def _check_memory_path(path: str) -> None:
    if not names.is_memory(names.check_relative(path)):
        raise UnsafePath(f"{path!r} is not a memory's path; give a .md file outside the dot folders")


def _is_plain_memory_path(path: str) -> bool:
    try:
        _check_memory_path(path)
    except UnsafePath:
        return False
    return True
