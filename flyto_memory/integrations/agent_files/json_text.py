"""Edits JSON, with or without comments and trailing commas, and leaves every other character where it was."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

# A string, or a comma with nothing before it, which is left for the parser to refuse.
_KEPT = r'"(?:[^"\\\n]++|\\.)*+"|[\[{]\s*+,'
_SPACE = " \t\r\n"


class _Member(NamedTuple):
    """An item of an object or list, as offsets: `start` is where its key begins, if any, and `value` its value."""

    key: str | int
    start: int
    value: int
    end: int


def _blanked(text: str, pattern: str) -> str:
    """`text` with spaces over `pattern`, outside strings. Offsets and line numbers hold for both."""
    return re.sub(f"{_KEPT}|({pattern})", lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)


class JsonText:
    """A JSON `text` to edit, and the `value` that it holds. Raises ValueError for a text that is not JSON."""

    def __init__(self, text: str, eol: str = "\n") -> None:
        self._eol = eol
        self._read(text)
        indented = re.search(r'^([ \t]+)"', self._code, re.MULTILINE)
        self._step = indented[1] if indented else "  "

    def _read(self, text: str) -> None:
        self._code = _blanked(text, r"//[^\r\n]*|/\*[\s\S]*?\*/")
        if not self._code.strip():
            gap = self._eol if text and not text.endswith("\n") else ""
            self._read(text + gap + "{}" + self._eol)
            return
        self.text = text
        self._strict = _blanked(self._code, r",(?=\s*[]}])")
        self.value: Any = json.loads(self._strict)

    def set(self, keys: Keys, value: Any) -> None:
        """Adds or replaces a value, with any objects above it. The position past a list's end appends."""
        holder = self._root()
        for depth, key in enumerate(keys):
            members = self._members(holder)
            member = _named(members, key)
            if member is None:
                for inner in reversed(keys[depth + 1 :]):
                    value = [value] if isinstance(inner, int) else {inner: value}
                self._insert(holder, members, key, value)
                return
            holder = member
        inline = "\n" not in self.text[holder.value : holder.end]
        self._splice(holder.value, holder.end, self._spell(value, None if inline else self._indent(holder.start)))

    def remove(self, keys: Keys) -> None:
        members, member = self._find(keys)
        start, end = member.start, member.end
        comma = self._comma_after(member)
        if comma is None and len(members) > 1:
            comma = self._comma_after(members[-2])
        text = self.text
        if comma is not None:
            text = text[:comma] + text[comma + 1 :]
            start, end = (start - 1, end - 1) if comma < start else (start, end)
        before, after = text[:start], text[end:]
        # Joining two lines could put what follows behind a comment.
        if after.lstrip(" \t")[:1] in "\r\n" or before.rstrip(" \t")[-1] != "\n":
            before = before.rstrip(_SPACE)
        self._read(before + after)
        holder = self._find(keys[:-1])[1]
        if self.is_bare(keys[:-1]):
            self._splice(holder.value + 1, holder.end - 1, "")

    def is_bare(self, keys: Keys) -> bool:
        """Whether this is an object or list with nothing in it, not even a comment."""
        member = self._find(keys)[1]
        return self.text[member.value] in "{[" and not self.text[member.value + 1 : member.end - 1].strip()

    def _insert(self, holder: _Member, members: list[_Member], key: str | int, value: Any) -> None:
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
        close = holder.end - 1
        trailing = "," if members and self._comma_after(members[-1]) is not None else ""
        # After the last comment, so that each stays with the line that it was written for.
        at = len(self.text[:close].rstrip(_SPACE))
        outer = self._indent(holder.start)
        if members and "\n" not in self.text[holder.value : close]:
            addition = f" {label}{self._spell(value, None)}{trailing}"
        else:
            indent = self._indent(members[-1].start) if members else outer + self._step
            addition = f"{self._eol}{indent}{label}{self._spell(value, indent)}{trailing}"
            if not members and "\n" not in self.text[at:close]:
                addition += self._eol + outer
        if members and not trailing:
            self._splice(members[-1].end, at, "," + self.text[members[-1].end : at] + addition)
        else:
            self._splice(at, at, addition)

    def _spell(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", self._eol + indent)

    def _splice(self, start: int, end: int, text: str) -> None:
        self._read(self.text[:start] + text + self.text[end:])

    def _indent(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _skip(self, at: int, characters: str = "") -> int:
        while self._code[at] in _SPACE + characters:
            at += 1
        return at

    def _comma_after(self, member: _Member) -> int | None:
        at = self._skip(member.end)
        return at if self._code[at] == "," else None

    def _root(self) -> _Member:
        start = self._skip(0)
        return _Member("", start, start, len(self._code.rstrip()))

    def _find(self, keys: Keys) -> tuple[list[_Member], _Member]:
        """A member, and all the members of its holder."""
        members, member = [], self._root()
        for key in keys:
            members = self._members(member)
            if (found := _named(members, key)) is None:
                raise KeyError(key)
            member = found
        return members, member

    def _members(self, holder: _Member) -> list[_Member]:
        members: list[_Member] = []
        decoder, at = json.JSONDecoder(), holder.value + 1
        while (start := self._skip(at, ",")) < holder.end - 1:
            key, value = len(members), start
            if self._code[holder.value] == "{":
                key, at = decoder.raw_decode(self._strict, start)
                value = self._skip(at, ":")
            at = decoder.raw_decode(self._strict, value)[1]
            members.append(_Member(key, start, value, at))
        return members


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """The member with this key. Of two, it is the last, as JSON readers have it."""
    return next((member for member in reversed(members) if member.key == key), None)
