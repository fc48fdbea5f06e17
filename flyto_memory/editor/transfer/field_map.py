"""Turns one JSON record into a memory, through a map from our fields to its keys."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError, InvalidEntry
from flyto_memory.core.escaping import one_line
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.names import DESCRIPTION_CHARS, NAME_CHARS
from flyto_memory.core.secrets.scan import mask
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.editor.transfer.exporting import FORMAT, FORMAT_KEY
from flyto_memory.editor.transfer.record import SUMMARY_CHARS, ImportRecord, flattened, name_for, opening, stamp

# Each field, and the keys that fill it unless the map says otherwise.
FIELDS = {
    "name": ("name", "title", "subject"),
    "description": ("description", "summary"),
    "content": ("content", "body", "text", "memory", "note", "notes", "fact", "observations"),
    "type": ("type",),
    "tags": ("tags", "labels", "keywords", "categories"),
    "source": ("source",),
    "pinned": ("pinned",),
    "created": ("created", "created_at", "date", "timestamp"),
    "updated": ("updated", "updated_at", "modified", "modified_at", "last_modified"),
    "expires": ("expires", "expires_at", "expiration_date"),
    "refs": ("refs",),
    "metadata": ("metadata",),
    "recall_when": ("recall_when",),
    # In another tool's record these words may mean anything, so they stay metadata unless the map names them.
    "paths": (),
    "commands": (),
    "errors": (),
}
# MEMORY.md shows these, and so does every prompt.
_SHOWN = ("name", "description", "type")
_SHORTEST_SCRUBBED = 4
_PROSE_WORDS = 6
_NO_DATE = ("", "-", "n/a", "never", "none", "null")


@lru_cache(maxsize=4096)
def folded(key: str) -> str:
    """A key in a form that is the same for `createdAt`, `Created At` and `created_at`."""
    return "".join(filter(str.isalnum, key)).casefold() or key


@lru_cache(maxsize=4096)
def _snake(key: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", key))).lower() or key


class FieldMap:
    """Which JSON `keys` fill each field of a memory; `a.b` is a nested key. `private` keys go into the body alone.

    `day_first` settles a date such as 01/02/2024, which is otherwise refused.
    """

    def __init__(
        self,
        keys: Mapping[str, Sequence[str]] | None = None,
        private: Sequence[str] = (),
        day_first: bool | None = None,
    ) -> None:
        self._keys = dict(keys or {})
        self._private = private
        self._day_first = day_first
        for field, chosen in self._keys.items():
            if field not in FIELDS:
                raise ConfigError(f'"{field}" is not a field of a memory; choose from {", ".join(FIELDS)}')
            for key in chosen if field in _SHOWN else ():
                if any(_steps(key)[: len(_steps(hidden))] == _steps(hidden) for hidden in private):
                    raise ConfigError(f'"{key}" is private, so it cannot be the {field}; map another key')

    @property
    def named_keys(self) -> list[str]:
        return [*self._private, *(key for chosen in self._keys.values() for key in chosen)]

    def read(self, where: str, values: dict[str, Any]) -> ImportRecord:
        """Makes a record of `values`, removing the keys it uses. Raises InvalidEntry if they make no memory."""
        offered = list(values)
        if (version := take(values, FORMAT_KEY)) is not None:
            if str(version).strip() not in (str(FORMAT), f"{FORMAT}.0"):
                raise InvalidEntry("a newer flyto-memory exported it; upgrade to import it")
            if not self.named_keys:
                return self._exported(where, values)
        private = {key: value for key in self._private if (value := take(values, key)) not in (None, "")}
        found = self._fields(values, ours=version is not None)
        name, description, content = (as_text(found[field]).strip() for field in ("name", "description", "content"))
        if not (description or content or private or (name and not values)):
            keys = one_line(mask(", ".join(offered)), 200) or "none"
            raise InvalidEntry(f"no key gives it a text (its keys: {keys}); name one with --map content=KEY")
        # The body keeps whatever the name and the description cannot.
        body = [content] if content else []
        short_name = _fitted(name, NAME_CHARS, private, body)
        summary = _fitted(description, DESCRIPTION_CHARS, private, body)
        summary = summary or opening(_scrubbed(content, private), SUMMARY_CHARS)
        if private:
            body.append("\n".join(f"{key}: {as_text(value)}" for key, value in private.items()))
        content = "\n\n".join(body)
        entry = self._entry(found, short_name or name_for(summary), summary, content)
        metadata = dict(entry.metadata)
        for key, value in values.items():
            if value not in (None, "", [], {}):
                metadata[key if _snake(key) in metadata else _snake(key)] = value
        source = entry.source or stamp(entry.name, summary, content)
        remarks = tuple(
            f'the text under "{one_line(mask(key), 40)}" is kept as metadata, which is not searched; see --map'
            for key, value in values.items()
            if isinstance(value, str) and value.count(" ") >= _PROSE_WORDS
        )
        return ImportRecord(where, replace(entry, metadata=metadata, source=source), remarks=remarks)

    def _fields(self, values: dict[str, Any], *, ours: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for field, chosen in self._keys.items():
            parts = {key: value for key in chosen if (value := peek(values, key)) not in (None, "")}
            found[field] = _combined(field, parts, several=len(chosen) > 1)
        for chosen in self._keys.values():
            for key in chosen:
                take(values, key)
        present = {folded(key) for key in values}
        for field, usual in FIELDS.items():
            if field not in found:
                taken = (take(values, key) for key in usual or [field] * ours if folded(key) in present)
                found[field] = next((value for value in taken if value not in (None, "")), None)
        return found

    def _exported(self, where: str, values: dict[str, Any]) -> ImportRecord:
        found = self._fields(values, ours=True)
        name, description, content = (as_text(found[field]) for field in ("name", "description", "content"))
        path, successor = (as_text(take(values, key)).strip() or None for key in ("path", "superseded_by"))
        header = take(values, "header") or {}
        if not isinstance(header, dict) or not all(isinstance(value, str) for value in header.values()):
            raise InvalidEntry("its header is not an object of text")
        entry = self._entry(found, re.sub(r"[\x00-\x1f]+", " ", name), description, content)
        return ImportRecord(where, replace(entry, path=path, superseded_by=successor), whole=True, header=header)

    def _entry(self, found: Mapping[str, Any], name: str, description: str, content: str) -> Entry:
        metadata = found["metadata"] or {}
        triggers: dict[str, Any] = {key: _lines(found[key]) for key in TRIGGERS}
        return Entry(
            name,
            description=description,
            content=content,
            type=as_text(found["type"]) or None,
            tags=_items(found["tags"]),
            refs=_items(found["refs"]),
            source=as_text(found["source"]).strip() or None,
            pinned=_flag(found["pinned"]),
            metadata=metadata if isinstance(metadata, dict) else {"metadata": metadata},
            created=self._date("created", found["created"]),
            updated=self._date("updated", found["updated"]),
            expires=self._date("expires", found["expires"]),
            **triggers,
        )

    def _date(self, field: str, value: Any) -> datetime | None:
        text = written = as_text(value).strip()
        if text.lower() in _NO_DATE:
            return None
        if self._day_first is not None and (found := re.match(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b", text)):
            day, month = (found[1], found[2]) if self._day_first else (found[2], found[1])
            text = f"{found[3].rjust(3, '0').rjust(4, '2')}-{month:0>2}-{day:0>2}{text[found.end() :]}"
        try:
            return parse_date(text)
        except ValueError as error:
            option = ", or pass --day-first or --month-first" if re.match(r"\d\d?[-/.]\d\d?[-/.]", text) else ""
            raise InvalidEntry(f'{field} is "{one_line(mask(written), 40)}": {error}{option}') from None


def _steps(key: str) -> list[str]:
    return [folded(step) for step in key.split(".")]


def _places(values: Any, key: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object that has `key`, with its own spelling of it. A list on the way stands for each of its items."""
    if isinstance(values, list):
        for item in values:
            yield from _places(item, key)
    elif isinstance(values, dict):
        first, dot, rest = key.partition(".")
        for written in list(values):
            if folded(written) == folded(key):
                yield values, written
            elif dot and folded(written) == folded(first):
                yield from _places(values[written], rest)


def _one_or_all(found: list[Any]) -> Any:
    found = [value for value in found if value is not None]
    return found if len(found) > 1 else next(iter(found), None)


def has_key(values: Any, key: str) -> bool:
    return any(_places(values, key))


def peek(values: dict[str, Any], key: str) -> Any:
    return _one_or_all([holder[written] for holder, written in _places(values, key)])


def take(values: dict[str, Any], key: str) -> Any:
    return _one_or_all([holder.pop(written) for holder, written in _places(values, key)])


def _combined(field: str, parts: dict[str, Any], *, several: bool) -> Any:
    if field == "metadata" and (several or not isinstance(next(iter(parts.values()), {}), dict)):
        return parts
    if field in ("tags", "refs"):
        return [item for value in parts.values() for item in _items(value)]
    if field in TRIGGERS:
        return [item for value in parts.values() for item in _lines(value)]
    if field in ("name", "description", "content"):
        return ("\n\n" if field == "content" else " ").join(map(as_text, parts.values()))
    return next(iter(parts.values()), None)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _items(value: Any) -> list[str]:
    if isinstance(value, list):
        # Issue trackers give each label as an object.
        return [
            as_text(item.get("name", item) if isinstance(item, dict) else item) for item in value if item is not None
        ]
    return [item.strip() for item in re.split(r"[,;，\n]", as_text(value)) if item.strip()]


def _lines(value: Any) -> list[str]:
    """A list whose items may hold commas, as a glob or an error message does."""
    return as_text(value).splitlines()


def _flag(value: Any) -> bool:
    word = as_text(value).strip().lower()
    if word in ("true", "t", "yes", "y", "on", "1"):
        return True
    if word in ("false", "f", "no", "n", "off", "0", ""):
        return False
    raise InvalidEntry("pinned is neither true nor false")


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif not isinstance(value, bool):
        yield as_text(value).strip()


def _scrubbed(text: str, private: dict[str, Any]) -> str:
    """`text` without the private values, since a title often repeats one, such as a customer's address."""
    for value in sorted(_leaves(private), key=len, reverse=True):
        words = value.lower().split()
        if len(value) >= _SHORTEST_SCRUBBED and " ".join(words) in " ".join(text.lower().split()):
            text = re.sub(r"\s+".join(map(re.escape, value.split())), "…", text, flags=re.IGNORECASE)
    return text


def _fitted(text: str, limit: int, private: dict[str, Any], body: list[str]) -> str:
    """`text` as one line for the header. If that loses any of it, all of it goes at the start of `body`."""
    line = _scrubbed(flattened(text), private)
    line = opening(line, limit) if len(line) > limit else line
    if line != flattened(text) and text not in body:
        body.insert(0, text)
    return line
