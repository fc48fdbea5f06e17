"""Edits TOML through the same calls as `JsonText`, keeping its comments and layout."""

from __future__ import annotations

import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import Table

from flyto_memory.integrations.json_text import Keys


class TomlText:
    """`value` is what `text` reads as. Raises ValueError for a text that is not TOML."""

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
        item = _at(document, keys)
        # To tomlkit, the comments above the next table are the end of this one.
        body = item.as_string() if isinstance(item, Table) else ""
        comments = re.search(r"(?m)^[ \t]*#.*(?:\n[ \t]*(?:#.*|\r?))*\Z", body)
        if comments and self.text.count(body) == 1:
            start = self.text.rfind("\n", 0, self.text.index(body) - 1) + 1
            self._read(self.text[:start] + self.text[self.text.index(body) + comments.start() :])
            return
        del _at(document, keys[:-1])[keys[-1]]
        text = document.as_string()
        # The blank line that `set` put above the table goes with it.
        self._read(text.removesuffix(self._eol) if text.endswith(self._eol * 2) and body else text)

    def is_bare(self, keys: Keys) -> bool:
        """Never: a table that `set` implied has no line of its own, so an empty one is the user's."""
        return False

    def _read(self, text: str) -> None:
        self.value = tomllib.loads(text)
        self.text = text


def _at(holder: Any, keys: Keys) -> Any:
    for key in keys:
        holder = holder[key]
    return holder
