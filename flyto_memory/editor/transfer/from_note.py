"""Turns one markdown file into records: itself, or its parts, each with the file's header."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from flyto_memory.core.entry import Entry
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_entry, read_values
from flyto_memory.core.markdown.header_writer import write_over
from flyto_memory.core.markdown.scalars import read_word
from flyto_memory.core.memory_md.block import hand_text
from flyto_memory.core.triggers import tidied
from flyto_memory.editor.transfer.from_markdown import lines_of, split_markdown
from flyto_memory.editor.transfer.record import ImportRecord, Skip, stamp
from flyto_memory.editor.transfer.rule_files import Rule, scoped

# The sentence with which generated rule files introduce themselves.
_BOILERPLATE = re.compile(
    r"(?im)^(?:> )?This\s(?:file|document)\s(?:provides|gives|contains|offers)\s(?:\w+\s){0,3}?"
    r"(?:guidance|guidelines|instructions|context)\s(?:to|for)\s(?=[^:;]{0,80}?\b(?:Claude|Codex|Copilot|Cursor|Gemini|"
    r"Cline|Windsurf|Kiro|Warp|AI|LLMs?|agents?|assistants?)\b)(?:[^.:;\n]|\.(?=\w)|\n(?=[a-z(])){1,200}+(?:\.|$) *"
)


@dataclass
class Note:
    """A file to import. `path` names it in messages, and `origin` in a later import.

    It applies when its own `rule` says, and when that of each file in `included_by` does. `include_lines` hold nothing
    but an include. With `pin`, what an agent always loads is pinned.
    """

    path: str
    text: str
    mtime_ns: int
    origin: str
    split: str = "none"
    rule: Rule | None = None
    pin: bool = False
    included_by: list[Note] = field(default_factory=list)
    include_lines: set[int] = field(default_factory=set)


def read_note(note: Note, label: str) -> Iterator[ImportRecord | Skip]:
    """The file's records. `label` goes before the line number of each part."""
    if not note.text.strip():
        yield Skip(note.path, "it is empty")
    elif note.split == "none":
        yield _whole(note)
    else:
        yield from _parts(note, label)


def _whole(note: Note) -> ImportRecord | Skip:
    problems: list[str] = []
    topic = note.rule and note.rule.topic
    data, target = note.text.encode(), f"{topic or os.path.splitext(note.path)[0].lstrip('.') or 'note'}.md"
    entry = read_entry(target, data, note.mtime_ns, problems)
    if ruled := bool(note.rule or note.included_by):
        if not any(line.strip() for line in _body(note, Document(data))[0].split("\n")):
            return Skip(note.path, "it holds no rule of its own", known=bool(note.include_lines))
        source = entry.source or stamp(entry.name, entry.description, entry.content)
        entry = replace(_with_scope(entry, note), source=source)
        data = write_over(target, data, replace(entry, updated=None))
    remarks = tuple(f"{note.path}: {problem}" for problem in problems)
    record = ImportRecord(note.path, replace(entry, revision=None), True, data, note.mtime_ns, remarks=remarks)
    return record._replace(origin=note.origin, rule=ruled and note.pin)


def _parts(note: Note, label: str) -> Iterator[ImportRecord | Skip]:
    name, problems = os.path.basename(note.path), list[str]()
    document = Document(hand_text(note.text).encode())
    header = _with_scope(Entry(**read_values(document, note.path, problems)), note)
    with contextlib.suppress(ValueError):
        header = replace(header, created=header.created or parse_date(read_word(document.raw("date")) or "none"))
    if header.source:
        header = replace(header, metadata={**header.metadata, "imported_source": header.source})
    header = replace(header, type=header.type or ("user" if name == "USER.md" else None), aliases=())
    remarks = tuple(f"{note.path}: {problem}" for problem in problems)
    body, emptied = _body(note, document)
    for part in split_markdown(body, note.split, label=label, emptied=emptied, memory_md=name.lower() == "memory.md"):
        if isinstance(part, Skip):
            yield part
        else:
            own = part.entry
            entry = replace(header, name=own.name, description=own.description, content=own.content, source=own.source)
            yield part._replace(entry=entry, remarks=remarks, origin=note.origin, section=True, rule=note.pin)


def _body(note: Note, document: Document) -> tuple[str, set[int]]:
    """The text under the header without its includes and boilerplate, and the lines that those were on."""
    # Blank lines stand in for what is left out, so that line numbers stay true.
    lines = lines_of("\n" * len(document.head) + document.body)
    text = "\n".join("" if line.number in note.include_lines else line.text for line in lines)
    emptied = set(note.include_lines)

    def without(found: re.Match[str]) -> str:
        at = text.count("\n", 0, found.start())
        if lines[at].code:
            return found[0]
        emptied.add(at + 1)
        return "\n" * found[0].count("\n")

    return _BOILERPLATE.sub(without, text), emptied


def _with_scope(entry: Entry, note: Note) -> Entry:
    """`entry` with the scope of its file, and of every file that includes that."""
    waiting, seen = list(note.included_by), {note.origin}
    scopes = [scoped(entry, Document(note.text.encode()), note.rule, pin=note.pin) if note.rule else entry]
    while waiting:
        if (outer := waiting.pop()).origin not in seen:
            seen.add(outer.origin)
            waiting += outer.included_by
            if outer.rule:
                document = Document(outer.text.encode())
                scopes.append(scoped(Entry(**read_values(document, "", [])), document, outer.rule, pin=outer.pin))
    paths = tidied(glob for scope in scopes for glob in scope.paths)
    return replace(entry, pinned=any(scope.pinned for scope in scopes), paths=paths)
