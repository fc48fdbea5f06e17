"""A custom type as a markdown file in `.types/`."""

from __future__ import annotations

import re

from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_metadata
from flyto_memory.core.markdown.header_writer import open_for_edit
from flyto_memory.core.markdown.scalars import read_list, read_text, read_word, write_value
from flyto_memory.core.names import stem_of
from flyto_memory.core.types.registry import GUIDANCE, SCOPES, TypeInfo

_KEYS = ("name", "scope", *GUIDANCE, "examples", "sort_order")
_SCOPE_KEY = r"(?i)scope *:"
_SCOPE_ATTEMPT = r"[\s*`>\"'-]*scope[\s*`\"']*[:=\uff1a]"


def stays_here(info: TypeInfo) -> bool:
    """Whether this type's memories are kept off every shared remote."""
    return info.scope in ("private", "local")


def read_type(path: str, data: bytes, problems: list[str] | None = None) -> TypeInfo:
    """The type that a file defines. The body stands in for a missing description.

    Raises InvalidEntry for a file with no valid name. A value that cannot be read is added to `problems`.
    """
    document, faults = Document(data), [] if problems is None else problems
    guidance = {key: read_text(_raw(document, key)) for key in GUIDANCE}
    guidance["description"] = guidance["description"] or document.content.strip()
    scope = _scope(document)
    if scope not in SCOPES:
        # A slip in "private" must not publish the type's memories.
        faults.append(f"{path}: its scope must be one of {', '.join(SCOPES)}; until it is, the type counts as local")
        scope = "local"
    examples: tuple[str, ...] = ()
    sort_order = 100
    try:
        raw = _raw(document, "examples")
        # Examples are sentences, so a comma does not start another.
        examples = read_list(raw) if raw.strip()[:1] in "[-#" else (read_text(raw),)
    except ValueError:
        faults.append(f"{path}: examples is ignored because it is not a list")
    try:
        sort_order = int(read_word(_raw(document, "sort_order")) or sort_order)
    except ValueError:
        faults.append(f"{path}: sort_order is ignored because it is not a whole number")
    try:
        name = read_word(document.raw("name")) or stem_of(path)
        return TypeInfo(name, scope=scope, examples=examples, sort_order=sort_order, **guidance)
    except InvalidEntry as error:
        raise InvalidEntry(f"{path}: {error}") from None


def _scope(document: Document) -> str:
    if "scope" in document.fields:
        # Two of them are what a merge by hand leaves, and either may be the one that was meant.
        lines = {line.strip().lower() for line in "".join(document.head).split("\n") if re.match(_SCOPE_KEY, line)}
        return (read_word(document.raw("scope")) or "").lower() if len(lines) < 2 else ""
    try:
        nested = {key.lower(): value for key, value in read_metadata(document).items()}
    except ValueError:
        nested = {}
    # An empty file may have lost its scope, and a scope outside the header is a slip. Neither may default to team.
    text = "".join([*document.head, document.body]).lower()
    doubtful = not text.strip() or any(re.match(_SCOPE_ATTEMPT, line) for line in text.split("\n"))
    return str(nested.get("scope", "" if doubtful else "team")).lower()


def _spelling(document: Document, key: str) -> str:
    return next((other for other in document.fields if other.replace("-", "_").replace(" ", "_") == key), key)


def _raw(document: Document, key: str) -> str:
    return document.raw(_spelling(document, key))


def write_type(info: TypeInfo) -> bytes:
    values = {**{key: getattr(info, key) for key in _KEYS}, "version": 1}
    lines = [f"{key}: {write_value(value)}" for key, value in values.items() if value not in ("", ())]
    return "\n".join(["---", *lines, "---", ""]).encode()


def edit_type(path: str, data: bytes, info: TypeInfo) -> bytes:
    """`data` edited so that it defines `info`, with only the lines that differ changed."""
    faults: list[str] = []
    old, document = read_type(path, data, faults), open_for_edit(path, data)
    for key in _KEYS:
        value = getattr(info, key)
        if value != getattr(old, key) or faults or not document.head:
            document.set(_spelling(document, key), None if value in ("", ()) else write_value(value))
    return document.to_bytes()
