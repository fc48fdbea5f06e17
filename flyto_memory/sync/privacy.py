"""Keeps private memories, and the lines of MEMORY.md that link to them, off a shared remote. It touches no disk."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from itertools import accumulate

from flyto_memory.core.encoding import decode, encode, split_lines
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_values
from flyto_memory.core.markdown.links import find_links
from flyto_memory.core.names import ARCHIVE, TYPES, fold, lookup_keys
from flyto_memory.core.types.files import read_type, stays_here
from flyto_memory.core.types.registry import DEFAULT_TYPE, TypeInfo
from flyto_memory.sync.merge.lines import merge_lines

PRIVATE = "it is private, and the remote is shared"


def private_name(path: str, data: bytes, private_types: Collection[str]) -> str | None:
    """The memory's name if its type is private. Of the types themselves, only a local one stays here."""
    if path.startswith(TYPES):
        info = defined_type(path, data)
        return path if info and info.scope == "local" else None
    values = read_values(Document(data), path, [])
    return str(values["name"]) if (values["type"] or DEFAULT_TYPE) in private_types else None


def live_path(path: str) -> str:
    """Where an archived copy came from."""
    return re.sub(r"~\d+(?=\.\w\w$)", "", path.removeprefix(ARCHIVE)) if path.startswith(ARCHIVE) else path


def defined_type(path: str, data: bytes | None) -> TypeInfo | None:
    try:
        return read_type(path, data) if data is not None and path.startswith(TYPES) else None
    except InvalidEntry:
        return None


def widens_scope(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether replacing this type file would release the memories of a private or local type."""
    before, after = defined_type(path, old), defined_type(path, new)
    return bool(before and stays_here(before) and not (after and after.name == before.name and stays_here(after)))


def public_text(hand: bytes, published: bytes, private: Mapping[str, str]) -> bytes:
    """MEMORY.md's `hand`-written text without the lines that link to a `private` memory (names, by path).

    A line that is already `published` stays, or leaving it out would remove it for everybody.
    """
    text, form = decode(hand)
    lines = _lines(text, form.eol)
    hidden = _hidden(lines, published, private)
    public = "".join(line for number, line in enumerate(lines) if number not in hidden)
    return hand if public == text else encode(public, form) if public else b""


def with_private_lines(arriving: bytes, hand: bytes, published: bytes, private: Mapping[str, str]) -> bytes:
    """The `arriving` text, with the lines of `hand` that never left this machine back in their places."""
    own_text, own_form = decode(hand)
    own = _lines(own_text, own_form.eol)
    hidden = _hidden(own, published, private)
    if not hidden:
        return arriving
    text, form = decode(arriving) if arriving else ("", own_form)
    own = [line.rstrip("\r\n") + form.eol for line in own]
    secret = {own[number] for number in hidden}
    lines: list[str] = []
    for piece in merge_lines([line for line in own if line not in secret], own, _lines(text, form.eol), distinct=True):
        lines += [piece] if isinstance(piece, str) else [*piece.remote, *filter(secret.__contains__, piece.local)]
    return encode("".join(lines), form)


def _lines(text: str, eol: str) -> list[str]:
    # The store ends the last line before it adds its block, which must not look like an edit.
    return split_lines(text + eol if text and not text.endswith("\n") else text)


def _hidden(lines: list[str], published: bytes, private: Mapping[str, str]) -> set[int]:
    if not private:
        return set()
    keys = set().union(*(lookup_keys(name, at) for path, name in private.items() for at in (path, live_path(path))))
    known = {line.strip() for line in split_lines(decode(published)[0])}
    starts = iter(link.start for link in find_links("".join(lines)) if fold(link.target) in keys)
    hidden, start = set(), next(starts, None)
    for number, end in enumerate(accumulate(map(len, lines))):
        while start is not None and start < end:
            if lines[number].strip() not in known:
                hidden.add(number)
            start = next(starts, None)
    return hidden
