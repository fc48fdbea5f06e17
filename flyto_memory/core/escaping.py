"""Makes memory text safe to show: it cannot close our tags, start a line of its own or send control codes."""

from __future__ import annotations

import re

# Control codes, direction overrides, zero-width characters other than the joiners, and Unicode tag characters.
_HIDDEN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_OUR_TAG = r"(?i)<(?=[\s/\u200c\u200d]{0,20}+(?:memory|system[-_ ]reminder|!--\s*flyto))"


def printable(text: str) -> str:
    """For a terminal: keeps newlines and tabs, and drops whatever else is invisible."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(_HIDDEN, "", text.replace("\u2028", "\n").replace("\u2029", "\n"))


def as_data(text: str) -> str:
    """For a prompt: also disarms every tag that starts with `memory`, and `system-reminder`."""
    text = printable(text)
    return re.sub(_OUR_TAG, "&lt;", text) if "<" in text else text


def one_line(text: str, limit: int | None = None) -> str:
    """`as_data` on a single line of at most `limit` characters. Mask secrets first: a cut one is not recognised."""
    line = as_data(" ".join(printable(" ".join(text.split())).split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def xml_text(text: str) -> str:
    """For an XML element or a quoted attribute."""
    return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
