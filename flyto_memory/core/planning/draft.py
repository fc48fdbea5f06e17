"""A store as it would be after the changes planned so far."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Protocol

from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import Entry, File
from flyto_memory.core.errors import InvalidEntry, NotFound
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.markdown.links import find_links
from flyto_memory.core.memory_md.hand_lines import HandLines
from flyto_memory.core.names import ARCHIVE, MEMORY_MD, fold, is_memory, lookup_keys, stem_of, style_keys


class View(Protocol):
    """What the planner may ask of a store."""

    def read(self, path: str) -> File | None: ...

    def named(self, key: str) -> Iterable[tuple[str, str]]:
        """The (name, path) of each memory outside the archive that has this folded look-up key."""

    def linking_to(self, keys: Iterable[str]) -> Iterable[str]:
        """The live memories with a link whose folded target is one of `keys`."""

    def archived(self) -> Iterable[str]: ...

    def exists(self, path: str) -> bool:
        """Whether anything has this path, memory or not."""


class Draft:
    """Writes laid over a `View`. `before` holds what each touched path held when it was first read."""

    def __init__(self, view: View, now_ns: int) -> None:
        self._view = view
        self._now_ns = now_ns
        self._keys: defaultdict[str, set[str]] = defaultdict(set)
        self._links: defaultdict[str, set[str]] = defaultdict(set)
        self._entries: dict[str, Entry] = {}
        self._archive_listed = False
        self._hand: HandLines | None = None
        self.before: dict[str, File | None] = {}
        self.writes: dict[str, File | None] = {}

    def hand_lines(self) -> HandLines:
        """MEMORY.md, to edit in place. The edits are written by `settle`, which any read of the file calls."""
        if self._hand is None:
            file = self.read(MEMORY_MD)
            self._hand = HandLines(decode(file.data)[0] if file else "")
        return self._hand

    def settle(self) -> None:
        if (hand := self._hand) is not None:
            self._hand = None
            self.edit_memory_md(lambda *_: hand.text)

    def edit_memory_md(self, edit: Callable[[str, str], str]) -> None:
        """Replaces MEMORY.md's text with what `edit` makes of it and of its line ending."""
        file = self.read(MEMORY_MD) or File(b"")
        text, form = decode(file.data)
        if (edited := edit(text, form.eol)) != text:
            self.write(MEMORY_MD, File(encode(edited, form), None, file.mode) if edited else None)

    def read(self, path: str) -> File | None:
        if path == MEMORY_MD:
            self.settle()
        if path in self.writes:
            return self.writes[path]
        if path not in self.before:
            self.before[path] = self._view.read(path)
        return self.before[path]

    def file(self, path: str) -> File:
        file = self.read(path)
        if file is None:
            raise NotFound(f"{path} does not exist; list the memories to see their paths")
        return file

    def entry(self, path: str) -> Entry:
        if path not in self._entries:
            file = self.file(path)
            self._entries[path] = read_entry(path, file.data, self._now_ns if file.mtime_ns is None else file.mtime_ns)
        return self._entries[path]

    def readable(self, path: str) -> Entry | None:
        try:
            return self.entry(path)
        except (InvalidEntry, NotFound):
            return None

    def write(self, path: str, file: File | None) -> None:
        self.read(path)
        self.writes[path] = file
        self._entries.pop(path, None)
        if file is not None:
            self._learn(path)

    def _learn(self, path: str) -> None:
        self._keys[fold(path)].add(path)
        if not (is_memory(path) or path.startswith(ARCHIVE)) or (entry := self.readable(path)) is None:
            return
        keys = lookup_keys(entry.name, path) | lookup_keys(entry.name, path.removeprefix(ARCHIVE))
        for key in keys | style_keys(entry.name, path):
            self._keys[key].add(path)
        for link in find_links(entry.content, path):
            self._links[fold(link.target)].add(path)

    def named(self, wanted: str, *, archived: bool = False) -> list[tuple[str, str]]:
        """The (name, path) of the live or the archived memories that `wanted` might mean."""
        if archived and not self._archive_listed:
            self._archive_listed = True
            for path in self._view.archived():
                self._learn(path)
        key = fold(wanted)
        paths = {
            path for path in self._keys.get(key, ()) if (path.startswith(ARCHIVE) if archived else is_memory(path))
        }
        if not archived:
            paths.update(path for _, path in self._view.named(key))
        # A file past a limit has no name, but its path must still reach it so that it can be removed.
        return [(e.name if (e := self.readable(p)) else stem_of(p), p) for p in sorted(paths) if self.read(p)]

    def linking_to(self, keys: set[str]) -> list[str]:
        paths = set(self._view.linking_to(keys)).union(*(self._links.get(key, ()) for key in keys))
        return sorted(path for path in paths if is_memory(path) and self.readable(path))

    def taken(self, path: str) -> bool:
        """Whether a new file here would collide with another, in any letter case or normal form."""
        key = fold(path)
        rivals = {path, *self._keys.get(key, ()), *(other for _, other in self._view.named(key))}
        return any(
            self.writes[rival] is not None if rival in self.writes else self._view.exists(rival)
            for rival in rivals
            if fold(rival) == key
        )
