"""Finds the records in a JSON or JSON Lines text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from flyto_memory.core.errors import ConfigError, InvalidEntry
from flyto_memory.core.escaping import one_line
from flyto_memory.core.secrets.scan import mask
from flyto_memory.editor.transfer.field_map import FIELDS, FieldMap, folded, has_key
from flyto_memory.editor.transfer.from_tools import plain, tables_in
from flyto_memory.editor.transfer.record import ImportRecord, Skip

# Python's NaN stands for a missing value, and people paste tabs and line breaks into strings.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LISTS = ("memories", "records", "results", "items", "entries", "notes", "data", "facts")
_TEXT_KEYS = ("name", "title", "description", *(key for key in FIELDS["content"] if key not in _LISTS))


def read_json(text: str, fields: FieldMap, origin: str = "") -> Iterator[ImportRecord | Skip]:
    """Yields each record. Raises for a text that cannot be read at all, and for a mapped key that no record has."""
    # JSON copied from a chat comes inside a code fence.
    fenced = text.lstrip().startswith("```")
    found = _values(re.sub(r"(?m)^```\w*$", "", text) if fenced else text, fields)
    records = [value for _, value in found if isinstance(value, dict)]
    for key in fields.named_keys:
        # Above all for a private key, where a slip would publish what it was meant to hide.
        if records and not has_key(records, key):
            keys = one_line(mask(", ".join(records[0])), 200)
            raise ConfigError(f'no record has the key "{key}", so nothing was imported; the first one has {keys}')
    for where, value in plain(found, fields.named_keys):
        try:
            if isinstance(value, Skip):
                yield value
            elif isinstance(value, dict | str):
                record = fields.read(where, value if isinstance(value, dict) else {"content": value})
                # A UUID, as mem0 gives each memory, is the same record in whichever file it comes.
                unique = _UUID.fullmatch(str(record.entry.metadata.get("id")))
                yield record._replace(origin="uuid" if unique else origin)
            else:
                yield Skip(where, "it is neither an object nor text")
        except InvalidEntry as error:
            yield Skip(where, str(error))
        except RecursionError:
            yield Skip(where, "it is nested too deeply")


def _values(text: str, fields: FieldMap) -> list[tuple[str, Any]]:
    try:
        documents = list(_documents(text))
    except (ValueError, RecursionError) as error:
        lines = _by_line(text)
        objects = sum(isinstance(value, dict) for _, value in lines)
        # Some lines of a broken indented document are JSON too, but they are pieces of records.
        first = text.lstrip().partition("\n")[0].rstrip()
        if not objects or first.endswith(("[", "{")) or objects * 10 < len(lines):
            raise InvalidEntry(f"{_fault(error, with_line=True)}; nothing was imported") from None
        return _unpacked(lines)
    if len(documents) == 1 and (tables := tables_in(documents[0][1])) is not None:
        return tables
    if len(documents) == 1 and (records := _records_in(documents[0][1], fields)) is not None:
        return [(f"record {number}", value) for number, value in enumerate(records, 1)]
    return _unpacked(documents)


def _unpacked(found: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """The values, with the records of each that is a whole export, as when several were joined."""
    unpacked = []
    for where, value in found:
        tables = tables_in(value)
        unpacked += [(where, value)] if tables is None else [(f"{where}, {place}", item) for place, item in tables]
    return unpacked


def _documents(text: str) -> Iterator[tuple[str, Any]]:
    """One value, or several in a row: on a line each, or indented as `jq` prints them."""
    start = end = 0
    line = 1
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        value, end = _DECODER.raw_decode(text, start)
        yield f"line {line}", value


def _by_line(text: str) -> list[tuple[str, Any]]:
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        # Files joined with `cat` have a byte-order mark in the middle.
        if line := line.strip().lstrip("\ufeff").removesuffix(","):
            where = f"line {number}"
            try:
                found.append((where, _DECODER.decode(line)))
            except (ValueError, RecursionError) as error:
                found.append((where, Skip(where, _fault(error))))
    return found


def _fault(error: Exception, *, with_line: bool = False) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "its JSON is nested too deeply, or holds too long a number"
    place = f"line {error.lineno}, column {error.colno}" if with_line else f"column {error.colno}"
    rest = error.doc[error.pos :].lstrip()
    if rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a comma before the closing bracket"
    elif rest.startswith(("//", "/*", "#")):
        cause = "a comment"
    else:
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
    return f"it is not valid JSON at {place} ({cause})"


def _records_in(document: Any, fields: FieldMap) -> list[Any] | None:
    """The records of an array, of an object around one, or of an object keyed by name. None for one lone record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    lists = {folded(key): value for key, value in document.items() if isinstance(value, list)}
    usual = [lists[key] for key in _LISTS if key in lists]
    if any(has_key(document, key) for key in (*_TEXT_KEYS, *fields.named_keys)):
        # An export may have a title of its own.
        usual = [items for items in usual if items and all(isinstance(item, dict) for item in items)]
        if not usual or any(has_key(document, key) for key in fields.named_keys):
            return None
    tables = usual or [items for items in lists.values() if any(isinstance(item, dict) for item in items)]
    if tables:
        return [item for items in tables for item in items]
    if document and all(isinstance(value, dict) for value in document.values()):
        if len(document) == 1 and folded(key := next(iter(document))) in _LISTS:
            return _records_in(document[key], fields)
        return [value if has_key(value, "name") else {**value, "name": key} for key, value in document.items()]
    return None
