"""Keeps links, and the hand-written lines of MEMORY.md, in step with a memory that moves or is retired."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import Entry, File
from flyto_memory.core.errors import AmbiguousName
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_writer import is_rewritable
from flyto_memory.core.markdown.links import Link, rewrite_links
from flyto_memory.core.memory_md.hand_lines import put_lines, take_lines
from flyto_memory.core.names import MEMORY_MD, choose, fold, lookup_keys, stem_of
from flyto_memory.core.planning.draft import Draft


def _points_at(draft: Draft, path: str) -> Callable[[Link], bool]:
    entry = draft.readable(path)
    keys = lookup_keys(entry.name if entry else path, path)

    def test(link: Link) -> bool:
        try:
            return fold(link.target) in keys and choose(link.target, draft.named(link.target)) == path
        except AmbiguousName:
            return False

    return test


def relink(draft: Draft, old: Entry, name: str, path: str) -> None:
    """Points every link to `old` at the memory with this name and path. No memory's age changes."""
    assert old.path is not None
    points_here = _points_at(draft, old.path)
    by_name = not any(char in name for char in "[]|#")

    def new_target(link: Link) -> str | None:
        if not points_here(link):
            return None
        if not link.wiki:
            return path
        return name if by_name and fold(link.target) == fold(old.name) else stem_of(path)

    for source in draft.linking_to(lookup_keys(old.name, old.path)):
        file = draft.file(source)
        if is_rewritable(file.data):
            document = Document(file.data)
            document.body = rewrite_links(document.body, source, new_target)
            draft.write(source, file._replace(data=document.to_bytes()))
    _edit_memory_md(draft, lambda text, _: rewrite_links(text, MEMORY_MD, new_target))


def drop_memory_md_lines(draft: Draft, path: str) -> list[str]:
    """Removes the list lines that link only to `path`, and returns the notes that bring them back."""
    notes: list[str] = []

    def edit(text: str, _: str) -> str:
        text, notes[:] = take_lines(text, _points_at(draft, path))
        return text

    _edit_memory_md(draft, edit)
    return notes


def return_memory_md_lines(draft: Draft, notes: Sequence[str], old_path: str, path: str) -> None:
    if old_path != path:
        notes = [
            rewrite_links(note, MEMORY_MD, lambda link: path if link.target == old_path else None) for note in notes
        ]
    if notes:
        _edit_memory_md(draft, lambda text, eol: put_lines(text, notes, eol))


def _edit_memory_md(draft: Draft, edit: Callable[[str, str], str]) -> None:
    file = draft.read(MEMORY_MD) or File(b"")
    text, form = decode(file.data)
    if (edited := edit(text, form.eol)) != text:
        draft.write(MEMORY_MD, File(encode(edited, form), None, file.mode) if edited else None)
