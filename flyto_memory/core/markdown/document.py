"""A markdown file split into header lines and a body, so that an edit touches only the lines that it must."""

from __future__ import annotations

import re
from typing import NamedTuple

from flyto_memory.core.encoding import decode, encode, split_lines

_KEY = re.compile(
    r"((?i:name|description|type|tags|pinned|expires|created|updated))[:：]"
    r"""|("(?:[^"\\]|\\.)*+"|'[^']*+'|[^\s:\#"'*`>|\[{-][^:\n]{0,200}+)[ \t]*:(?=\s|$)"""
)
_OPEN = re.compile(r"[\s\ufeff]*+---[^\S\n]*+\n")
_CLOSE = re.compile(r"^(?:---|\.\.\.)[^\S\n]*+$\n?", re.MULTILINE)
# Finds a header that we failed to read: a fence among the first lines, and soon after it a header's key.
_MISSED = (
    r"(?i)\s*+(?:.++\n\s*+)?(?:-{3,}|\+{3}|[—–]+)[^\S\n]*+\n(?:.*+\n){0,4}?[^\w\n]*+(?:name|description)\W?\s?[:=]"
)
_REPEATED_HEADERS = 8
_OURS = frozenset({"name", "description", "type", "metadata", "version", "updated"})


class Field(NamedTuple):
    """A key, the text after its colon, and the lines `start` to `end` that hold them."""

    key: str
    raw: str
    start: int
    end: int


def read_fields(lines: list[str], start: int, end: int, indent: int = 0) -> tuple[list[Field], int | None]:
    """The keys at one depth, and the first line that belongs to none of them."""
    fields: list[Field] = []
    stray = None
    for number in range(start, end):
        line = lines[number].rstrip()
        text = line[indent:]
        if not text or text[0] == "#":
            continue
        if found := _KEY.match(text):
            fields.append(Field((found[1] or found[2]).rstrip(), text[found.end() :], number, number + 1))
        elif fields and (text[0] in " \t" or text[:2] == "- " or fields[-1].end == number):
            fields[-1] = fields[-1]._replace(end=number + 1)
        elif stray is None:
            stray = number
    for position, (key, raw, first, last) in enumerate(fields):
        if last > first + 1:
            fields[position] = Field(key, "\n".join([raw, *map(str.rstrip, lines[first + 1 : last])]), first, last)
    return fields, stray


def _keyed(fields: list[Field]) -> dict[str, Field]:
    return {field.key.strip("\"'").lower(): field for field in fields}


class Document:
    """A file as `head`, its header lines, and `body`. `fields` has the keys in lower case; of two, the last wins."""

    __slots__ = ("body", "fields", "form", "head", "indent", "problem", "tail")

    def __init__(self, data: bytes) -> None:
        text, self.form = decode(data)
        self._split(text)

    def _split(self, text: str) -> None:
        self.head: list[str] = []
        self.fields: dict[str, Field] = {}
        self.problem: str | None = None
        self.indent = ""  # YAML lets a whole header be indented
        self.tail = 0  # the line of `head` at which a new key goes
        self.body = text
        if not self._take_fenced(first=True):
            self._take_unfenced()
            if not self.head and re.match(_MISSED, text[:1024]):
                self.problem = "the header is read as body text; start the file with ---, then only key: value lines"
            return
        # Some tools put a header of their own in front of the real one, or write it twice. We always write a version.
        for _ in range(_REPEATED_HEADERS):
            if "version" in self.fields or not self._take_fenced(first=False):
                break

    def _take_fenced(self, *, first: bool) -> bool:
        opening = _OPEN.match(self.body)
        closing = opening and _CLOSE.search(self.body, opening.end())
        if not opening or not closing:
            return False
        lines = self.head + split_lines(self.body[: closing.end()])
        start = len(self.head) + opening[0].count("\n")
        indent = _shared_indent(lines[start:-1]) if first else ""
        found, stray = read_fields(lines, start, len(lines) - 1, len(indent))
        fields = _keyed(found)
        if indent:
            prose = not _OURS & fields.keys()
        elif first:
            wrapped = any(
                "\n" in field.raw and not field.raw.partition("\n")[2].startswith((" ", "-")) for field in found
            )
            prose = not _OURS & fields.keys() and (wrapped or (not found and any(map(str.strip, lines[start:-1]))))
        else:
            prose = not {"name", "description"} & fields.keys()
        if prose or stray is not None:
            return False
        self.head, self.body, self.tail = lines, self.body[closing.end() :], len(lines) - 1
        self.fields.update(fields)
        self.indent = indent
        if any(line.startswith("<<<<<<< ") for line in lines):
            self.problem = "the header holds the markers of a merge conflict; keep one side"
        return True

    def _take_unfenced(self) -> None:
        opening = _OPEN.match(self.body)
        offset = opening.end() if opening else 0
        if not _KEY.match(self.body, offset):
            return
        lines = split_lines(self.body[:offset])
        start = len(lines)
        for line in split_lines(self.body[offset:]):
            if not line.strip() or not (_KEY.match(line) or line[0] in " \t"):
                break
            lines.append(line)
        fields = _keyed(read_fields(lines, start, len(lines))[0])
        if not {"name", "description"} & fields.keys():
            return
        self.fields, self.tail = fields, len(lines)
        self.body = self.body[sum(map(len, lines)) :]
        if closing := _CLOSE.match(self.body):
            lines.append(closing[0])
            self.body = self.body[closing.end() :]
        elif opening:
            self.problem = "the header has no closing --- line"
        self.head = lines

    def raw(self, key: str) -> str:
        """The text after a key's colon; empty when the key is absent."""
        return self.fields[key].raw if key in self.fields else ""

    def children(self, key: str) -> list[Field] | None:
        """The keys of a nested block; None when the value is anything else."""
        field = self.fields.get(key)
        if field is None or field.end == field.start + 1 or field.raw.partition("\n")[0].strip():
            return None
        first = next(line for line in self.head[field.start + 1 : field.end] if line.strip())
        indent = len(first) - len(first.lstrip())
        if not indent or any(line[:indent].strip(" \t\r\n#") for line in self.head[field.start + 1 : field.end]):
            return None
        found, stray = read_fields(self.head, field.start + 1, field.end, indent)
        return found if stray is None else None

    @property
    def content(self) -> str:
        """The body with LF endings, less the blank line after the header and the final newline."""
        text = self.body.replace("\r\n", "\n")
        return (text.removeprefix("\n") if self.head else text).removesuffix("\n")

    @content.setter
    def content(self, content: str) -> None:
        eol = self.form.eol
        if self.head and not self.head[-1].endswith("\n"):
            self.head[-1] += eol
        unfenced = self.tail == len(self.head)
        gap = bool(self.head) and (unfenced or self.body.startswith(("\n", "\r\n")) or content.startswith("\n"))
        self.body = (("\n" if gap else "") + content + ("\n" if content else "")).replace("\n", eol)

    def set(self, key: str, value: str | None) -> None:
        """Writes `key: value` over the key's lines, or at the header's end. None removes the key."""
        if value is None:
            while field := self.fields.get(key):
                self.splice(field.start, field.end, [])
        elif field := self.fields.get(key):
            self.splice(field.start, field.end, self._lines(field.key, value))
        else:
            if not self.head:
                eol = self.form.eol
                self.head, self.tail = ["---" + eol, "---" + eol], 1
                self.body = eol + self.body if self.body else ""
            self.splice(self.tail, self.tail, self._lines(key, value))

    def _lines(self, key: str, value: str) -> list[str]:
        gap = "" if value.startswith("\n") else " "
        return [self.indent + line for line in f"{key}:{gap}{value}".split("\n")]

    def splice(self, start: int, end: int, lines: list[str]) -> None:
        """Replaces header lines. A header that loses its last key goes too."""
        eol = self.form.eol
        if start and not self.head[start - 1].endswith("\n"):
            self.head[start - 1] += eol
        self.head[start:end] = [line + eol for line in lines]
        if [line.strip() for line in self.head] == ["---", "---"]:
            self.head, self.body = [], self.body.removeprefix(eol)
        self._split("".join(self.head) + self.body)

    def to_bytes(self) -> bytes:
        return encode("".join(self.head) + self.body, self.form)


def _shared_indent(lines: list[str]) -> str:
    written = [line for line in lines if line.strip()]
    indent = written[0][: len(written[0]) - len(written[0].lstrip(" \t"))] if written else ""
    return indent if all(line.startswith(indent) for line in written) else ""
