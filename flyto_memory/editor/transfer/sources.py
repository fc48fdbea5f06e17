"""Reads what `import` was given: a folder of notes, a markdown file, or JSON."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace

from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import ConfigError, InvalidEntry
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_entry, read_values
from flyto_memory.core.memory_md.block import hand_text
from flyto_memory.core.names import MEMORY_BYTES
from flyto_memory.core.triggers import TRIGGERS
from flyto_memory.editor.transfer.field_map import FieldMap
from flyto_memory.editor.transfer.from_json import read_json
from flyto_memory.editor.transfer.from_markdown import has_separators, split_markdown
from flyto_memory.editor.transfer.record import ImportRecord, Skip

SPLITS = ("auto", "heading", "bullet", "none")
# Agents load these as instructions, so none of them may become a memory's file.
AGENT_FILES = ("agents.md", "claude.md", "claude.local.md", "gemini.md", "memory.md")
MOST_BYTES = 256 * 1024 * 1024
_NOTES = (".md", ".markdown", ".mdc", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".xls", ".xlsx", ".yaml", ".yml")


def read_path(path: str, split: str, fields: FieldMap) -> Iterator[ImportRecord | Skip]:
    if os.path.isdir(path):
        _refuse_map(fields)
        return _read_folder(path, split)
    with open(path, "rb") as file:
        data, mtime_ns = file.read(MOST_BYTES + 1), os.fstat(file.fileno()).st_mtime_ns
    return read_bytes(data, os.path.basename(path), split, fields, mtime_ns)


def read_bytes(
    data: bytes, name: str, split: str, fields: FieldMap, mtime_ns: int | None = None
) -> Iterator[ImportRecord | Skip]:
    """Reads one file's records. The extension of `name` tells the format, and failing that the text does."""
    extension = os.path.splitext(name)[1].lower()
    if len(data) > MOST_BYTES:
        raise InvalidEntry(f"{name} is over the limit of 256 MiB for an import; split it")
    if extension in _TABLES:
        raise InvalidEntry(f"{extension} files cannot be imported; convert it to JSON or JSON Lines")
    text = _text_of(data, name)
    if extension in _JSON or (extension not in _NOTES[:-1] and re.match(r'\s*(?:\[\s*[{"\]]|\{)', text)):
        if split != "auto":
            raise ConfigError("--split is for markdown, and this is JSON; leave it out")
        return read_json(text, fields)
    _refuse_map(fields)
    document = Document(text.encode())
    if split == "auto" and {"name", "description"} & document.fields.keys():
        split = "none"
    return _read_note(name, text, split, time.time_ns() if mtime_ns is None else mtime_ns, "")


def _refuse_map(fields: FieldMap) -> None:
    if fields.named_keys:
        raise ConfigError("--map and --private are for a JSON or JSON Lines file; leave them out")


def _text_of(data: bytes, name: str) -> str:
    # Some Windows tools double the byte-order mark, or end a file with Ctrl-Z or padding.
    text = decode(data)[0].replace("\r\n", "\n").lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text:
        raise InvalidEntry(f"{name} is not text; import takes markdown, JSON and JSON Lines")
    return text


def _read_folder(root: str, split: str) -> Iterator[ImportRecord | Skip]:
    unreadable: list[OSError] = []
    for folder, folders, files in os.walk(root, onerror=unreadable.append):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(name for name in files + links if not name.startswith(".")):
            full = os.path.join(folder, name)
            path = os.path.relpath(full, root).replace(os.sep, "/").encode(errors="replace").decode()
            try:
                yield from _read_member(root, full, path, split)
            except OSError as error:
                yield Skip(path, f"it cannot be read: {error.strerror}")
            except InvalidEntry as error:
                yield Skip(path, str(error))
    for failure in unreadable:
        yield Skip(os.path.relpath(failure.filename, root), f"it cannot be read: {failure.strerror}")


def _read_member(root: str, full: str, path: str, split: str) -> Iterator[ImportRecord | Skip]:
    if os.path.islink(full) and not os.path.realpath(full).startswith(os.path.join(os.path.realpath(root), "")):
        raise InvalidEntry("it is a link that leaves the folder; import its target if you want it")
    if not (path.lower().endswith(_NOTES) and os.path.isfile(full)):
        raise InvalidEntry("it is not a markdown or text file")
    with open(full, "rb") as file:
        data, mtime_ns = file.read(4 * MEMORY_BYTES + 1), os.fstat(file.fileno()).st_mtime_ns
    if len(data) > 4 * MEMORY_BYTES:
        raise InvalidEntry("it is over the limit of 1 MiB for a memory; import it alone, to have it split")
    text = _text_of(data, "it")
    if split == "auto" and not (os.path.basename(path).lower() in AGENT_FILES or has_separators(text)):
        split = "none"
    return _read_note(path, text, split, mtime_ns, f"{path} ")


def _read_note(path: str, text: str, split: str, mtime_ns: int, label: str) -> Iterator[ImportRecord | Skip]:
    name = os.path.basename(path)
    if not text.strip():
        yield Skip(path, "it is empty")
    elif split == "none":
        problems: list[str] = []
        data, target = text.encode(), (os.path.splitext(path)[0] or "note") + ".md"
        entry = replace(read_entry(target, data, mtime_ns, problems), revision=None)
        remarks = tuple(f"{path}: {problem}" for problem in problems)
        yield ImportRecord(path, entry, whole=True, data=data, mtime_ns=mtime_ns, remarks=remarks)
    else:
        document = Document(hand_text(text).encode())
        # Blank lines stand in for the header, so that line numbers stay true.
        body = "\n" * len(document.head) + document.body
        kind = "user" if name == "USER.md" else None
        scope = {key: value for key, value in read_values(document, path, []).items() if key in ("pinned", *TRIGGERS)}
        for part in split_markdown(body, split, label=label, type=kind, memory_md=name.lower() == "memory.md"):
            yield part if isinstance(part, Skip) else part._replace(entry=replace(part.entry, **scope))
