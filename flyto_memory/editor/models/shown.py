"""The memories that a model is shown, which are the only ones that it may change."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.escaping import as_data, printable
from flyto_memory.core.names import choose
from flyto_memory.stores.inner import Mask

MODEL_SOURCES = ("agent", "capture", "tidy")
CONTENT_CHARS = 8000
_TAG = "memory-existing"


def for_model(text: str, mask: Mask) -> str:
    # Invisible characters go first: one inside a secret would hide it from the mask.
    return as_data(mask(printable(text)))


def block(tag: str, records: Iterable[Mapping[str, object]]) -> str:
    """The records inside `tag`, one JSON object a line, so that no text can pass for the start of another record."""
    return "\n".join([f"<{tag}>", *(json.dumps(record, ensure_ascii=False) for record in records), f"</{tag}>"])


def is_own_prompt(text: str) -> bool:
    """Whether a message is one of our own prompts, which a host that records every model call may hand back."""
    return f"\n<{_TAG}>\n" in text and f"\n</{_TAG}>\n" in text


def is_seen_whole(entry: Entry, mask: Mask) -> bool:
    """Whether a model sees the memory uncut and unmasked. If not, its rewrite would lose the hidden part."""
    texts = (entry.description, entry.content)
    return len(entry.content) <= CONTENT_CHARS and all(for_model(text, mask) == text for text in texts)


class Shown:
    """The memories in one prompt. The model may read the `locked` ones, but not change them."""

    def __init__(self, entries: Iterable[Entry], mask: Mask, locked: Iterable[Entry] = ()) -> None:
        self._mask = mask
        self.entries = list(entries)
        self._locked = {*locked, *(entry for entry in self.entries if not is_seen_whole(entry, mask))}

    def render(self) -> str:
        return block(_TAG, map(self._record, self.entries))

    def _record(self, entry: Entry) -> dict[str, object]:
        texts = {"path": entry.path, "name": entry.name, "type": entry.type, "description": entry.description}
        record: dict[str, object] = {key: for_model(text, self._mask) for key, text in texts.items() if text}
        if entry.updated:
            record["updated"] = entry.updated.date().isoformat()
        record["content"] = for_model(entry.content, self._mask)[:CONTENT_CHARS]
        return {**record, "locked": True} if entry in self._locked else record

    def find(self, name: str) -> Entry | None:
        """The memory with this path, name or stem. Two layers may share a path; only the name then tells them apart."""
        found = [entry for entry in self.entries if choose(name, [(entry.name, entry.path or entry.name)])]
        for narrower in ([e for e in found if e.path == name], [e for e in found if e.name == name], found):
            if len(narrower) == 1:
                return narrower[0]
        if found:
            raise InvalidEntry(f'"{name}" fits several memories; give the path or the name that only one has')
        return None

    def target(self, name: object, key: str) -> Entry:
        """The memory that the field `key` of a change names."""
        if not (isinstance(name, str) and name.strip()):
            raise InvalidEntry(f'"{key}" must give the path of an existing memory')
        entry = self.find(name.strip())
        if entry is None:
            raise InvalidEntry(f'unknown target: "{key}" names "{name}", which is not among the existing memories')
        if entry in self._locked:
            raise InvalidEntry("that memory is locked, and cannot be changed")
        return entry
