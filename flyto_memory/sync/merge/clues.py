"""Recognises purged text in a file that was edited without knowledge of the purge. It touches no disk.

A clue is a line, or a word that could be a secret.
"""

from __future__ import annotations

import re

from flyto_memory.core.encoding import decode
from flyto_memory.core.markdown.document import Document

_WORD = r"\w+"
_TOKEN = r"[\w+/=-]{8,}"
# The lines of a header that say nothing of their own.
_ROUTINE = r"(?i)(?:---|metadata:)\Z|(?:type|created|updated|modified|expires|pinned|source)\s*:"
_LONG_LINE, _LONG_WORD = 12, 20


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _own_lines(data: bytes) -> list[str]:
    document = Document(data)
    return [*(line for line in _lines("".join(document.head)) if not re.match(_ROUTINE, line)), *_lines(document.body)]


def _odd_words(lines: list[str]) -> set[str]:
    words = {word for token in re.findall(_TOKEN, "\n".join(lines)) for word in (token, *token.split("="))}
    return {word for word in words if len(word) >= _LONG_WORD or re.fullmatch(r"(?=.*\d)(?=.*[^\W\d]).{8,}", word)}


def all_clues(data: bytes) -> set[str]:
    lines = _own_lines(data)
    return {*lines, *_odd_words(lines)}


def telling_clues(data: bytes) -> set[str]:
    """The clues that another file is unlikely to have by chance."""
    long_lines = (line for line in _lines(Document(data).body) if len(line) >= _LONG_LINE)
    return {*long_lines, *_odd_words(_own_lines(data))}


def lines_with_dropped_words(base: bytes, ours: bytes, theirs: bytes) -> set[str]:
    """Our lines that hold a word which `base` had and `theirs` has lost."""
    dropped = set(re.findall(_WORD, "\n".join(_own_lines(base)))).difference(re.findall(_WORD, decode(theirs)[0]))
    return {line for line in _own_lines(ours) if not dropped.isdisjoint(re.findall(_WORD, line))}


def line_numbers(data: bytes, found: set[str]) -> list[int]:
    """The lines on which these clues stand, counted from 1."""
    lines = enumerate(map(str.strip, decode(data)[0].split("\n")), 1)
    return [number for number, line in lines if line in found or not found.isdisjoint(_odd_words([line]))]
