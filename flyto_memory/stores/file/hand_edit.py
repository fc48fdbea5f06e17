"""Prepares a file that a person edited whole for the gate."""

from __future__ import annotations

from datetime import datetime

from flyto_memory.core.entry import format_date
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_values


def restamped(path: str, old: bytes, new: bytes, now: datetime) -> bytes:
    """`new` with `updated` set to now, unless the person changed that date or the header has none."""
    document = Document(new)
    before, after = (read_values(each, path, [])["updated"] for each in (Document(old), document))
    if after is not None and after == before:
        document.set("updated", format_date(now.replace(microsecond=0)))
        return document.to_bytes()
    return new
