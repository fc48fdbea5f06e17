"""Turns a file to import into text, and refuses one that would come out garbled."""

from __future__ import annotations

import re

from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import InvalidEntry

_ADVICE = "name its encoding with --encoding, such as cp1251, cp1250, cp949, shift_jis or gbk"
_PUNCTUATION = "\xa0«»°·€“”‘’„–—…•™©®"
# Western text has accents among plain letters. Other scripts, read as Western, give runs of them or these rare signs.
_GARBLED = re.compile(rf"[^\0-\x7f{_PUNCTUATION}]{{3,}}|[\x80-\x9fƒˆ‚].|(?<=[A-Za-z])[¹³¿¾±¶]++(?=[a-z])")
_ACCENTED = re.compile(rf"[^\0-\x7f{_PUNCTUATION}]")


def text_of(data: bytes, name: str, encoding: str | None) -> tuple[str, str | None]:
    """The text with LF endings, and a warning if its encoding is a guess. `encoding` is for what is not Unicode."""
    text, form = decode(data)
    doubt = None
    shifted = b"\x1b$" in data  # ISO 2022, which is also valid UTF-8
    legacy = not form.encoding.startswith("utf") or (form.encoding == "utf-8" and not _is_utf8(data))
    if encoding and not form.mark and (legacy or shifted):
        try:
            text = decode(data.decode(encoding).encode())[0]
        except UnicodeError:
            raise InvalidEntry(f"{name} is neither UTF-8 nor {encoding}; {_ADVICE}") from None
    elif (legacy or shifted) and "\0" not in text.rstrip("\0"):
        garbled = sum(map(len, _GARBLED.findall(text))) * 3 > len(_ACCENTED.findall(text))
        if shifted or (garbled and form.encoding != "utf-8"):
            raise InvalidEntry(f"{name} is neither UTF-8 nor Western European text; {_ADVICE}")
        doubt = f"what is not UTF-8 in it is read as Windows-1252; if its letters look wrong, {_ADVICE}"
    # Some Windows tools double the byte-order mark, or end a file with Ctrl-Z or padding.
    text = text.replace("\r\n", "\n").lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text:
        raise InvalidEntry(f"{name} is not text; import takes markdown, JSON and JSON Lines")
    return text, doubt


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
