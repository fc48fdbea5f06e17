"""Splits one markdown file, such as CLAUDE.md, into a memory for each section or bullet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from flyto_memory.core.entry import Entry
from flyto_memory.editor.transfer.record import SUMMARY_CHARS, ImportRecord, Skip, name_for, opening, stamp

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0\u3000]+(\S.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_RULE = re.compile(r"\s*+([-*_])(?:\s*+\1){2,}+\s*")
_BULLET = re.compile(r"(\s*+)(?:[-*+•]|\d{1,3}[.)])\s+")
_POINTER = re.compile(r"[-*+]\s+\**(?:\[[^\]]*\]\([^):]*\.md\)|\[\[[^\]]+\]\])")
_COMMENTS = re.compile(r"(?s)(?:\s*+(?><!--.*?-->))++\s*+")
_TITLE_CHARS = 160
_CONTEXT_CHARS = 40


class Line(NamedTuple):
    """One line of markdown. `code` is the fence of the code block that it is in, or empty outside one."""

    number: int
    text: str
    code: str = ""


class _Section(NamedTuple):
    """The lines under one heading. `titles` runs from the outermost heading to its own."""

    number: int
    titles: list[str]
    lines: list[Line]


def lines_of(text: str) -> list[Line]:
    """Marks fenced code, in which nothing is a heading or a bullet."""
    lines, fence = [], ""
    for number, line in enumerate(text.split("\n"), 1):
        found = _FENCE.match(line)
        lines.append(Line(number, line, fence or (found[1] if found else "")))
        if found and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence) and not line[found.end() :].strip():
            fence = ""
    return lines


def has_separators(text: str) -> bool:
    """Whether it is laid out as Hermes keeps its memory: entries between lines that hold only `§`."""
    return "§" in text and any(line.text.strip() == "§" and not line.code for line in lines_of(text))


def split_markdown(
    text: str, how: str = "auto", *, label: str = "", emptied: Set[int] = frozenset(), memory_md: bool = False
) -> Iterator[ImportRecord | Skip]:
    """Splits by `how`: "heading", "bullet" or "auto". With `memory_md`, lines that point to notes are left out.

    The lines in `emptied` held something that is no memory, and a heading above nothing else is none either.
    """
    lines = [line._replace(text=line.text if line.code else line.text.rstrip()) for line in lines_of(text)]
    if memory_md and (pointers := {line.number for line in lines if not line.code and _POINTER.match(line.text)}):
        advice = "" if label else "; import its folder to get those notes"
        reason = f"its lines that point to other notes are left out ({len(pointers)}){advice}"
        yield Skip(label.rstrip() or "the index", reason)
        lines = [line for line in lines if line.number not in pointers]

    def record(number: int, name: str, description: str, content: str) -> ImportRecord | Skip:
        if _COMMENTS.fullmatch(content):
            return Skip(f"{label}line {number}", "it holds only a comment")
        entry = Entry(name, description=description, content=content, source=stamp(name, content))
        return ImportRecord(f"{label}line {number}", entry)

    if how == "auto" and has_separators(text):
        for number, content in _between_separators(lines):
            yield record(number, name_for(content), opening(content, SUMMARY_CHARS), content)
        return
    sections = _sections(lines)
    if how == "auto":
        how = "heading" if any(section.titles for section in sections) else "bullet"
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        title, body = opening(": ".join(section.titles), _TITLE_CHARS), _joined(section.lines)
        if not body:
            # A heading with nothing under it is often a rule in itself.
            bare = not memory_md and emptied.isdisjoint(line.number for line in section.lines)
            if title and bare and not (following and len(following.titles) > len(section.titles)):
                yield record(section.number, title, title, section.titles[-1])
        elif how == "heading":
            yield record(section.number, title or name_for(body), opening(body, SUMMARY_CHARS), body)
        else:
            for number, lead, item in _items(section.lines):
                context = " ".join(filter(None, [title and f"{title}:", opening(lead, _TITLE_CHARS)]))
                description = f"{context} {opening(item, SUMMARY_CHARS)}".strip()
                # Alone, a bullet under "Never" would be named for the very thing that it forbids.
                above = opening(lead or "".join(section.titles[-1:]), _CONTEXT_CHARS).rstrip(":：")
                name = f"{above}: {name_for(item)}" if above else name_for(item)
                yield record(number, name, description, f"{lead}\n{item}" if lead else item)


def _joined(lines: list[Line]) -> str:
    """The text, without the blank lines and rules at its ends."""
    kept = [at for at, line in enumerate(lines) if line.text.strip() and (line.code or not _RULE.fullmatch(line.text))]
    return "\n".join(line.text for line in lines[kept[0] : kept[-1] + 1]) if kept else ""


def _between_separators(lines: list[Line]) -> Iterator[tuple[int, str]]:
    cuts = [at for at, line in enumerate(lines) if line.text.strip() == "§" and not line.code]
    for start, end in zip([-1, *cuts], [*cuts, len(lines)], strict=True):
        if content := _joined(lines[start + 1 : end]):
            yield lines[start + 1].number, content


def _headings(lines: list[Line]) -> Iterator[tuple[int, int, int, str]]:
    """Each heading's position, the position of its body, its level and its text."""
    for at, line in enumerate(lines):
        if line.code:
            continue
        if found := HEADING.fullmatch(line.text):
            bare = found[2].rstrip("#")
            yield at, at + 1, len(found[1]), bare.strip() if bare.endswith(" ") else found[2]
        elif at + 1 < len(lines) and _UNDERLINE.fullmatch(lines[at + 1].text):
            alone = line.text[:1].isalnum() and (at == 0 or not lines[at - 1].text)
            if alone and not _BULLET.match(line.text):
                yield at, at + 2, 1 if lines[at + 1].text[0] == "=" else 2, line.text


def _sections(lines: list[Line]) -> list[_Section]:
    headings = list(_headings(lines))
    ends = [heading[0] for heading in headings] + [len(lines)]
    sections = [_Section(1, [], lines[: ends[0]])]
    # The one heading above all the others is the file's title, which would only make every name longer.
    titled = bool(headings) and all(heading[2] > headings[0][2] for heading in headings[1:])
    titled = titled and (len(headings) > 1 or headings[0][2] == 1)
    trail: list[tuple[int, str]] = []
    for position, ((at, body, level, title), end) in enumerate(zip(headings, ends[1:], strict=True)):
        if position or not titled:
            trail = [*(outer for outer in trail if outer[0] < level), (level, title)]
        sections.append(_Section(lines[at].number, [title for _, title in trail], lines[body:end]))
    return sections


def _items(lines: list[Line]) -> Iterator[tuple[int, str, str]]:
    """Each outermost bullet or paragraph: its line, the sentence that leads into its list, and its text."""
    bullets = (_BULLET.match(line.text) for line in lines if not line.code)
    margin = min((len(found[1]) for found in bullets if found), default=0)
    blocks: list[tuple[bool, list[Line]]] = []
    gap = False
    for line in lines:
        if not line.code and (not line.text or _RULE.fullmatch(line.text)):
            gap = True
            continue
        found = None if line.code else _BULLET.match(line.text)
        if found and len(found[1]) <= margin:
            blocks.append((True, [line._replace(text=line.text[found.end() :])]))
        elif not blocks or (gap and not line.code and not line.text[0].isspace()):
            blocks.append((False, [line]))
        else:
            blocks[-1][1].extend([Line(0, ""), line] if gap else [line])
        gap = False
    lead = ""
    for at, (bullet, block) in enumerate(blocks):
        text = _joined(block)
        if not bullet:
            # "Never do these:" turns the meaning of each bullet under it, so each keeps it.
            leads = text.rstrip("*_").endswith((":", "：")) and at + 1 < len(blocks) and blocks[at + 1][0]
            lead = text if leads else ""
        if text and (bullet or not lead):
            yield block[0].number, lead, text
