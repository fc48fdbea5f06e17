"""One settings file of an agent, JSON or TOML: read, changed in memory, then written in one step."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.errors import ConfigError
from flyto_memory.integrations.agent_files.json_text import JsonText, Keys


class SettingsFile:
    """A settings file, empty if it is missing. Raises ConfigError if it cannot be parsed or has the wrong shape."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._data = self._read()
        self.original, self._form = decode(self._data or b"")
        self.changed = False
        try:
            if path.endswith(".toml"):
                from flyto_memory.integrations.agent_files.toml_text import TomlText

                self._text: JsonText | TomlText = TomlText(self.original, self._form.eol)
            else:
                self._text = JsonText(self.original, self._form.eol)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"it cannot be parsed ({error})") from None
        self.get([], dict)

    def _read(self) -> bytes | None:
        if not os.path.exists(self.path):
            return None
        if not os.path.isfile(self.path):
            raise self._refusal("it is not a file")
        try:
            with open(self.path, "rb") as file:
                return file.read()
        except OSError as error:
            raise self._refusal(f"it cannot be read ({error.strerror})") from None

    def _refusal(self, reason: str) -> ConfigError:
        return ConfigError(f"{self.path}: {reason}; mend it and try again")

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value, which must be of that kind; None when it is not there."""
        value = self._text.value
        if keys:
            holder = self.get(keys[:-1], list if isinstance(keys[-1], int) else dict)
            try:
                value = holder[keys[-1]]
            except (TypeError, LookupError):
                return None
        if not isinstance(value, kind):
            name = ".".join(map(str, keys)) or "its top level"
            raise self._refusal(f"{name} is not {'a list' if kind is list else 'an object'}")
        return value

    def set(self, keys: Keys, value: Any) -> None:
        if self.get(keys) != value:
            try:
                self._text.set(keys, value)
            except ValueError as error:
                raise self._refusal(str(error)) from None
            self.changed = True

    def remove(self, keys: Keys) -> None:
        """Removes a value, and each object or list above it that is then empty."""
        if self.get(keys) is not None:
            self._text.remove(keys)
            self.changed = True
            if keys[:-1] and self.get(keys[:-1]) in ({}, []) and self._text.is_bare(keys[:-1]):
                self.remove(keys[:-1])

    @property
    def text(self) -> str:
        """The text to write. It is empty when no setting is left, and `write` then removes the file."""
        empty = self._text.text.strip() in ("", "{}") and not os.path.islink(self.path)
        return "" if empty else self._text.text

    def check(self) -> None:
        """Raises ConfigError when `write` would undo somebody's change or override a permission."""
        if self._read() != self._data:
            raise ConfigError(f"{self.path} was changed by another program just now; try again")
        if self._data is not None and not os.access(self.path, os.W_OK):
            raise self._refusal("it is read-only")

    def write(self, mode: int | None = None) -> None:
        """Writes the file, or removes it when it is empty. `mode` is for a new file."""
        from flyto_memory.folder.atomic import replace_file

        self.check()
        if self.text or os.path.islink(self.path):
            replace_file(self.path, encode(self.text, self._form), mode)
            return
        os.unlink(self.path)
        if os.path.basename(folder := os.path.dirname(self.path)) in (".claude", ".codex", ".cursor", ".gemini"):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
