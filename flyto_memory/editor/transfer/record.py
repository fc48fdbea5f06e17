"""What every reader of an import yields: a record to add, or the reason why there is none."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from flyto_memory.core.entry import Entry, revision_of

STAMP = "import:"
NAME_CHARS = 60
SUMMARY_CHARS = 200


class ImportRecord(NamedTuple):
    """One memory to import. `where` is its place in the input, such as "line 3". `remarks` are warnings about it.

    A `whole` record was a memory already, and gains no type, date or evidence. It may bring its file's `data` and
    `mtime_ns`, or the `header` keys that an `Entry` has no field for.

    `origin` names its file, by which a later import updates it. A `section` is a part of a markdown file, and a `rule`
    has the scope that its place in a project gives it.
    """

    where: str
    entry: Entry
    whole: bool = False
    data: bytes | None = None
    mtime_ns: int | None = None
    header: Mapping[str, str] | None = None
    remarks: tuple[str, ...] = ()
    origin: str = ""
    section: bool = False
    rule: bool = False


class Skip(NamedTuple):
    """A part of the input that is not imported. `known` means that the store has it already, so nothing is wrong."""

    where: str
    reason: str
    known: bool = False


class Found(NamedTuple):
    """A file of an agent's that an import came upon."""

    tool: str
    path: str


class Remark(NamedTuple):
    """A warning about the input as a whole."""

    text: str


Item = ImportRecord | Skip | Found | Remark


def is_stamped(entry: Entry) -> bool:
    return (entry.source or "").startswith(STAMP)


def stamp(*parts: str) -> str:
    """A `source` by which a later import knows the record, however its memory has been edited or renamed since."""
    return STAMP + revision_of(wording(*parts).encode(errors="replace"))[:16]


def wording(*parts: str) -> str:
    """A key that is equal for texts that differ only in spacing, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", "\0".join(" ".join(part.split()) for part in parts))


def flattened(text: str) -> str:
    """`text` on one line, without the colours and other codes of a terminal."""
    return " ".join(re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b]", "", text).split())


def opening(text: str, limit: int) -> str:
    """The start of `text` as one line, without its markup and cut between words."""
    line = re.sub(r"(?s)<!--.*?(?:-->|$)|(?m:^[ \t]*(?:```|~~~).*?$)", "", text[:4096]).strip()
    line = re.sub(r"(?m)^[ \t]*(?:#+|[-*+>]|\d+[.)])[ \t]+|\*\*", "", line.partition("\n\n")[0])
    line = flattened(line)
    if len(line) <= limit:
        return line
    head = line[:limit].rpartition(" ")[0]
    return (head if len(head) > limit // 2 else line[: limit - 1]).rstrip(" ,;:") + "…"


def name_for(text: str) -> str:
    """A name for a record that has none: its first sentence, or the start of that."""
    sentence = re.split(r"(?<=\w\w)[.!?] (?=[A-Z])|[。！？]", opening(text, NAME_CHARS))[0]
    return sentence.rstrip(".:… ") or "Note"
