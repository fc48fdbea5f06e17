"""Anthropic's memory tool on a store: the six commands, their arguments and their replies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flyto_memory.agent.masked_text import MaskedText
from flyto_memory.agent.render import as_fenced, as_line, as_shown
from flyto_memory.agent.tool_actions import with_warnings
from flyto_memory.core.changes import Receipt
from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, missing_extra
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.core.store import Store
from flyto_memory.integrations.anthropic_tool_files import ROOT, MemoryFiles, inside_root, missing, shown_path
from flyto_memory.stores.inner import inner

try:
    from anthropic.lib import tools
    from anthropic.lib.tools import BetaAbstractMemoryTool, BetaFunctionToolResultType
except ImportError:
    raise missing_extra("anthropic", "Anthropic's memory tool") from None

if TYPE_CHECKING:
    from anthropic.lib.tools import ToolError
    from anthropic.types import beta
else:
    # An older SDK has no such class, and shows the model any exception as the tool's error.
    ToolError = getattr(tools, "ToolError", FlytoMemoryError)

_COMMANDS = ("view", "create", "str_replace", "insert", "delete", "rename")
_VIEW_CHARS = 100_000


class MemoryTool(BetaAbstractMemoryTool):
    """Pass it to `client.beta.messages.tool_runner`. Every write goes through the store's guards and history."""

    def __init__(self, store: Store, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._store = store
        self._files = MemoryFiles(store)
        self._mask = inner(store).mask

    def call(self, input: object) -> BetaFunctionToolResultType:
        if not isinstance(input, Mapping) or input.get("command") not in _COMMANDS:
            raise ToolError(f"command must be one of {', '.join(_COMMANDS)}")
        return super().call(input)

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        with self._errors():
            path = _path(command, "path")
            if path == MEMORY_MD:
                text = as_fenced(self._store.index_text(), self._mask)
            elif entry := self._files.file(path):
                text = as_shown(entry.content, self._mask)
                inner(self._store).mark_used([entry])
            else:
                return self._listing(path)
            first, last = _line_range(command.view_range)
            return f"The content of {self._shown(path)}, with line numbers:\n{_numbered(text, first, last)}"

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        with self._errors():
            path = _path(command, "path")
            return self._done(f"Created {self._shown(path)}.", self._files.create(path, _text(command, "file_text")))

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        with self._errors():
            path, old = _path(command, "path"), _text(command, "old_str").replace("\r\n", "\n")
            new = "" if command.new_str is None else _text(command, "new_str")
            line = 0

            def change(text: MaskedText) -> str:
                nonlocal line
                start = text.locate(old)
                line = text.shown.count("\n", 0, start) + 1
                return text.spliced(start, start + len(old), new)

            receipt = self._files.edit(path, change)
            snippet = _numbered(as_shown(receipt.entry.content, self._mask), line - 2, line + 2)
            return self._done(f"Edited {self._shown(path)}. It now reads:\n{snippet}", receipt)

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        with self._errors():
            path, after = _path(command, "path"), command.insert_line
            new = _text(command, "insert_text").rstrip("\n") + "\n"

            def change(text: MaskedText) -> str:
                lines = text.shown.removesuffix("\n").split("\n") if text.shown else []
                if type(after) is not int or not 0 <= after <= len(lines):
                    raise InvalidEntry(f"insert_line must be a whole number from 0 to {len(lines)}")
                at = sum(len(line) + 1 for line in lines[:after])
                end = min(at, len(text.shown))
                return text.spliced(end, end, "\n" + new if at > end else new).removesuffix("\n") + "\n"

            return self._done(f"Edited {self._shown(path)}.", self._files.edit(path, change))

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        """Archives the file or folder, since a model never erases a memory."""
        with self._errors():
            path = _path(command, "path")
            return self._done(f"Deleted {self._shown(path)}. The user can restore it.", self._files.archive(path))

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        with self._errors():
            old, new = _path(command, "old_path"), _path(command, "new_path")
            return self._done(f"Renamed {self._shown(old)} to {self._shown(new)}.", self._files.move(old, new))

    def _listing(self, folder: str) -> str:
        entries = inner(self._store).outlines(under=f"{folder}/" if folder else "")
        if folder and not entries:
            raise missing(folder)
        depth = folder.count("/") + bool(folder)
        sizes: Counter[str] = Counter({folder: 0})
        for entry, length in entries:
            parts = shown_path(entry).split("/")
            sizes[folder] += length
            for count in range(depth + 1, min(depth + 2, len(parts)) + 1):
                sizes["/".join(parts[:count]) + ("/" if count < len(parts) else "")] += length
        if not folder and (memory_md := self._store.index_text()):
            sizes[MEMORY_MD] = len(memory_md)
        lines = "\n".join(f"{_size(length)}\t{self._shown(path)}" for path, length in sorted(sizes.items()))
        return f"The files and folders in {self._shown(folder)}, two levels deep:\n{_capped(lines, 'view a subfolder')}"

    def _shown(self, path: str) -> str:
        return as_line(f"{ROOT}/{path}" if path else ROOT, self._mask)

    def _done(self, text: str, receipt: Receipt) -> str:
        return with_warnings(text, receipt.warnings, self._mask)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (FlytoMemoryError, OSError) as error:
            raise ToolError(as_line(str(error), self._mask, 1500)) from error


def _text(command: object, key: str) -> str:
    """A text field of a command. The SDK checks nothing, so a missing one arrives as None."""
    value = getattr(command, key, None)
    if not isinstance(value, str):
        raise InvalidEntry(f"{key} is required, and is a string")
    return value


def _path(command: object, key: str) -> str:
    return inside_root(_text(command, key))


def _line_range(given: object) -> tuple[int, int | None]:
    if not given:
        return 1, None
    if not (isinstance(given, list) and len(given) == 2 and all(type(number) is int for number in given)):
        raise InvalidEntry("view_range is [first line, last line], where a last line of -1 means the end")
    return given[0], None if given[1] == -1 else given[1]


def _numbered(text: str, first: int, last: int | None) -> str:
    first = max(first, 1)
    lines = (f"{number:6}\t{line}" for number, line in enumerate(text.split("\n")[first - 1 : last], first))
    return _capped("\n".join(lines), "give a view_range")


def _capped(text: str, advice: str) -> str:
    return text if len(text) <= _VIEW_CHARS else f"{text[:_VIEW_CHARS]}\n(Cut here; {advice} to see more.)"


def _size(length: int) -> str:
    return f"{length}B" if length < 1024 else f"{length / 1024:.1f}K"
