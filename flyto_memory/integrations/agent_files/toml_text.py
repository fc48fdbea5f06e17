"""Edits TOML through the same calls as `JsonText`, keeping its comments and layout."""

from __future__ import annotations

import tomllib
from typing import Any

import tomlkit

from flyto_memory.core.encoding import split_lines
from flyto_memory.integrations.agent_files.json_text import Keys


class TomlText:
    """A TOML `text` to edit, and the `value` that it holds. Raises ValueError for a text that is not TOML."""

    def __init__(self, text: str, eol: str = "\n") -> None:
        self._eol = eol
        self.text = text
        self.value: Any = tomllib.loads(text)

    def set(self, keys: Keys, value: Any) -> None:
        if isinstance(value, dict):
            # A table of its own at the end disturbs no line. An inline parent forbids one.
            gap = "" if not self.text else "\n" if self.text.endswith("\n") else "\n\n"
            table = f"{gap}[{'.'.join(map(str, keys))}]\n{tomlkit.dumps(value)}".replace("\n", self._eol)
            try:
                self._read(self.text + table)
                return
            except tomllib.TOMLDecodeError:
                inline = tomlkit.inline_table()
                inline.update(value)
                value = inline
        document = tomlkit.parse(self.text)
        _at(document, keys[:-1])[keys[-1]] = value
        self._read(document.as_string())

    def remove(self, keys: Keys) -> None:
        document = tomlkit.parse(self.text)
        del _at(document, keys[:-1])[keys[-1]]
        # To tomlkit, the comments above the next table are the end of this one, so it would take them too.
        by_lines = _without_tables(self.text, keys)
        self._read(document.as_string())
        if _value_of(by_lines) == self.value:
            self._read(by_lines)

    def is_bare(self, keys: Keys) -> bool:
        """Always False: a parent table that `set` made has no line of its own, so an empty one is the user's."""
        return False

    def _read(self, text: str) -> None:
        self.value = tomllib.loads(text)
        self.text = text


def _at(holder: Any, keys: Keys) -> Any:
    for key in keys:
        holder = holder[key]
    return holder


def _value_of(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _without_tables(text: str, keys: Keys) -> str:
    """Drops the table's lines and its subtables', and keeps their comments. A string's lines can fool it."""
    kept: list[str] = []
    inside = False
    for line in split_lines(text):
        if line.lstrip().startswith("[") and (header := _value_of(line)):
            try:
                inside = _at(header, keys) is not None
            except (KeyError, TypeError):
                inside = False
            # The blank line that `set` put above the table goes with it.
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or line.lstrip().startswith("#") or (kept and not line.strip()):
            kept.append(line)
    return "".join(kept)
