"""A store as the tree of files under /memories that Anthropic's memory tool expects. A file is a memory's body."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from flyto_memory.agent.masked_text import MaskedText
from flyto_memory.agent.tool_actions import SOURCE, guard_for, retrying
from flyto_memory.core.authors import acting_as
from flyto_memory.core.changes import Add, Archive, Change, Receipt, Rename, Update
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import AmbiguousName, InvalidEntry, NotFound, RevisionConflict, UnsafePath
from flyto_memory.core.escaping import one_line
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.model_text import check_added
from flyto_memory.core.names import MEMORY_MD, NAME_CHARS, check_relative, fold
from flyto_memory.core.store import Store
from flyto_memory.stores.inner import inner

ROOT = "/memories"
# Marks a memory that the tool knows without its .md, as notes.xml.md is notes.xml.
_BARE = "memory_tool_bare_name"
_HEADER_KEYS = {"name", "description", "type", "tags"}


def inside_root(path: str) -> str:
    """The part below /memories, which is empty for the root itself."""
    if not (path + "/").startswith(ROOT + "/"):
        raise UnsafePath(f"{path} is outside {ROOT}; every path starts with {ROOT}")
    parts = [part for part in path[len(ROOT) :].split("/") if part not in ("", ".")]
    if any(part.startswith(".") for part in parts):
        raise UnsafePath(f"{path} has a part that starts with a dot; give a plain path inside {ROOT}")
    return check_relative("/".join(parts)) if parts else ""


def shown_path(entry: Entry) -> str:
    path = entry.path or _stored(entry.name)
    return path[:-3] if entry.metadata.get(_BARE) else path


class MemoryFiles:
    """A store's memories as files, by paths below the root. Folders exist only through the files in them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mask = inner(store).mask

    def file(self, path: str) -> Entry | None:
        try:
            entry = self._store.get(_stored(path)) if path else None
        except AmbiguousName:
            return None
        # `get` also answers to names and stems, which are no files.
        return entry if entry and entry.path == _stored(path) and path in (entry.path, shown_path(entry)) else None

    def create(self, path: str, text: str) -> Receipt:
        self._check_free(path)
        check_added("file_text", text, prose=False)
        entry = Entry(_name(path), description=self._first_line(text), content=text)
        data = text.encode(errors="replace")
        keys = Document(data).fields.keys()
        # Any other header stays in the body, so that none of its text is lost.
        if path == _stored(path) and keys and keys <= _HEADER_KEYS:
            problems: list[str] = []
            written = read_entry(path, data, problems=problems)
            entry = entry if problems else replace(written, updated=None, revision=None)
        entry = _marked(replace(entry, source=SOURCE, path=_stored(path)), path)
        guard_for(self._store, entry, None)
        return self._apply([Add(entry)])

    def edit(self, path: str, change: Callable[[MaskedText], str]) -> Receipt:
        def attempt() -> Receipt:
            entry = self.file(_writable(path))
            if entry is None:
                raise missing(path)
            content = change(MaskedText(entry.content, self._mask))
            check_added("the new text", content, entry.content, prose=False)
            follows = entry.source == SOURCE and entry.description == self._first_line(entry.content)
            description = self._first_line(content) if follows else entry.description
            changed = replace(entry, content=content, description=description)
            guard_for(self._store, changed, entry)
            return self._apply([Update(changed, expect=entry.revision)])

        return retrying(attempt)

    def archive(self, path: str) -> Receipt:
        return self._apply([Archive(entry.path or entry.name, expect=entry.revision) for entry in self._at(path)])

    def move(self, old: str, new: str) -> Receipt:
        entries = self._at(old)
        if (new + "/").startswith(old + "/") and new != old:
            raise InvalidEntry(f"{ROOT}/{old} cannot be moved into itself")
        is_file = self.file(old) is not None
        if not (is_file and new != old and _stored(new) == entries[0].path):
            self._check_free(new)
        changes: list[Change] = []
        for entry in entries:
            was = shown_path(entry)
            target = new if is_file else new + was[len(old) :]
            if (marked := _marked(entry, target)) != entry:
                changes.append(Update(marked, expect=entry.revision))
            name = _name(target) if entry.name == _name(was) else entry.name
            guard_for(self._store, Entry(name, path=_stored(target)), Entry(entry.name, path=entry.path))
            changes.append(Rename(_stored(was), name, path=_stored(target)))
        return self._apply(changes)

    def _apply(self, changes: list[Change]) -> Receipt:
        with acting_as(SOURCE):
            return self._store.apply(changes)

    def _at(self, path: str) -> list[Entry]:
        entry = self.file(_writable(path))
        if entries := [entry] if entry else inner(self._store).newest(under=path + "/"):
            return entries
        raise missing(path)

    def _check_free(self, path: str) -> None:
        if self.file(_writable(path)) or inner(self._store).newest(under=path + "/", limit=1):
            raise RevisionConflict(f"{ROOT}/{path} already exists; edit it, or choose another path")
        folder = path
        while folder := folder.rpartition("/")[0]:
            if folder == MEMORY_MD or self.file(folder):
                raise InvalidEntry(f"{ROOT}/{folder} is a file, so nothing can go inside it")

    def _first_line(self, text: str) -> str:
        """A description for MEMORY.md. A line with a secret is passed over."""
        masked = self._mask(text).split("\n", 20)[:20]
        lines = (line.strip().lstrip("#") for line in masked if line in text and any(map(str.isalnum, line)))
        return one_line(next(lines, ""), 150)


def missing(path: str) -> NotFound:
    return NotFound(f"{ROOT}/{path} does not exist or is not a file; view {ROOT} to see the files")


def _writable(path: str) -> str:
    if not path:
        raise UnsafePath(f"{ROOT} itself cannot be changed; name a file or a folder inside it")
    if fold(_stored(path)) == fold(MEMORY_MD):
        raise UnsafePath(f"{MEMORY_MD} is the index, and lists each file by itself; write to another file")
    return path


def _stored(path: str) -> str:
    return path if path.lower().endswith(".md") else path + ".md"


def _name(path: str) -> str:
    return _stored(path)[:-3][-NAME_CHARS:]


def _marked(entry: Entry, path: str) -> Entry:
    metadata = {key: value for key, value in entry.metadata.items() if key != _BARE}
    return replace(entry, metadata=metadata if path == _stored(path) else {**metadata, _BARE: True})
