"""Brings a memory's header from an older format version to the current one."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.scalars import read_word

# The step under N edits a document of version N into version N + 1. It loses nothing, and is safe to run twice.
STEPS: dict[int, Callable[[Document], None]] = {}


def current_version(steps: Mapping[int, object] = STEPS) -> int:
    return len(steps) + 1


def version_of(document: Document) -> int:
    """The format version in the header. Anything but a whole number is another tool's `version`, and counts as 1."""
    word = read_word(document.raw("version")) or ""
    return max(int(word), 1) if word.isdecimal() and len(word) < 10 else 1


def migrate(document: Document, steps: Mapping[int, Callable[[Document], None]] = STEPS) -> bool:
    """Runs the steps that the document lacks, and says whether there were any."""
    pending = range(version_of(document), current_version(steps))
    for version in pending:
        steps[version](document)
        document.set("version", str(version + 1))
    return bool(pending)
