"""Merges two versions of one file: the header by key, the body by lines. It touches no disk."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from flyto_memory.core.encoding import decode, encode, split_lines
from flyto_memory.core.escaping import one_line
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.markdown.document import Document, Field
from flyto_memory.core.markdown.scalars import read_word
from flyto_memory.recall.engine import CONFLICT_MARKER
from flyto_memory.sync.merge.lines import Clash, merge_lines

T = TypeVar("T")
# Two stamps of one file never conflict. Claude Code's is `modified`.
_STAMPS = {"updated": max, "modified": max, "created": min}
_OPENING, _CLOSING = "\0opening", "\0closing"


class Merged(NamedTuple):
    """A merged file. Unless `clean`, its body has conflict markers, and each key that clashed has the local value."""

    data: bytes
    clean: bool


class _Part(NamedTuple):
    """A key's lines with the comments above them, and the keys nested in it."""

    text: str
    raw: str = ""
    children: dict[str, _Part] | None = None


_Parts = dict[str, _Part]


def has_markers(data: bytes) -> bool:
    return "\n" + CONFLICT_MARKER in "\n" + decode(data)[0]


def own_side(data: bytes) -> bytes:
    """A merged file without its markers, and without the other machine's text between them."""
    text, form = decode(data)
    start = re.escape(CONFLICT_MARKER)
    own = re.sub(rf"(?ms)^{start}[^\n]*\n(.*?)^=======\r?\n.*?^>>>>>>> [^\n]*\n?", r"\1", text)
    own = re.sub(rf"(?m)^{start}.*\n?", "", own)
    return data if own == text else encode(own, form)


def merge_file(
    base: bytes | None,
    local: bytes,
    remote: bytes,
    *,
    is_memory_md: bool = False,
    sides: Callable[[], tuple[str, str]] = lambda: ("", ""),
) -> Merged:
    """Merges two versions. `base` is None if both sides created the file; memories then clash wherever they differ.

    `sides` names who wrote the local and the remote version, and is asked only if they clash.
    """
    texts, forms = zip(*map(decode, (base or b"", local, remote)), strict=True)
    form = _pick(*forms)
    ends = _pick(*(text.endswith("\n") for text in texts)) or base is None
    same_endings = forms[1].eol == forms[2].eol and (not base or forms[0].eol == forms[1].eol)
    eol = form.eol if same_endings else "\n"
    if not same_endings:
        texts = tuple(text.replace("\r\n", "\n") for text in texts)
    texts = tuple(text + eol if text and not text.endswith("\n") else text for text in texts)

    head, clashing = "", list[str]()
    if not is_memory_md:
        documents = [Document(text.encode()) for text in texts]
        head = _merge_head(documents, clashing)
        texts = tuple(document.body for document in documents)
    old, ours, theirs = map(split_lines, texts)
    pieces: Sequence[str | Clash]
    if base is None and not is_memory_md and ours and theirs and ours != theirs:
        pieces = [Clash(ours, theirs)]
    else:
        pieces = merge_lines(old, ours, theirs, distinct=is_memory_md)
    clean = all(isinstance(piece, str) for piece in pieces)
    body = "".join(piece if isinstance(piece, str) else _marked(piece, eol, *_named(sides())) for piece in pieces)
    if clashing and clean:
        # Recall knows a conflict by its marker, and a marker in the header would break it.
        keys = one_line(", ".join(clashing), 200)
        both = " and ".join(_named(sides()))
        body += f"{CONFLICT_MARKER}{both} both changed {keys}; see flyto-memory sync conflicts{eol}"
    text = head + body
    if not ends:
        text = text.removesuffix(eol)
    return Merged(encode(text if same_endings else text.replace("\n", form.eol), form), clean and not clashing)


def _pick(base: T, local: T, remote: T) -> T:
    return remote if local == base else local


def _named(sides: tuple[str, str]) -> tuple[str, str]:
    # The file travels, so "local" and "remote" would be wrong on every other machine.
    return sides[0] or "one machine", sides[1] or "another machine"


def _marked(clash: Clash, eol: str, ours: str, theirs: str) -> str:
    opening, closing = f"{CONFLICT_MARKER}{ours}{eol}", f">>>>>>> {theirs}{eol}"
    return "".join([opening, *clash.local, f"======={eol}", *clash.remote, closing])


def _merge_head(documents: list[Document], clashing: list[str]) -> str:
    base, local, remote = ("".join(document.head) for document in documents)
    if local in (base, remote) or remote == base:
        return _pick(base, local, remote)
    if not (local and remote):
        clashing.append("the header")
        return local
    return _merge_parts(*map(_parts, documents), clashing=clashing)


def _parts(document: Document) -> _Parts:
    head = document.head
    fields = sorted(document.fields.items(), key=lambda item: item[1].start)
    if not fields:
        return {_OPENING: _Part("".join(head[:1])), _CLOSING: _Part("".join(head[1:]))} if head else {}
    parts = _cut(head, fields, 0, len(head))
    for (key, field), above in zip(fields, [fields[0][1].start, *(field.end for _, field in fields)], strict=False):
        if children := document.children(key):
            nested = _cut(head, [(child.key.lower(), child) for child in children], above, field.end)
            if len(nested) == len(children) + 2:
                parts[key] = parts[key]._replace(children=nested)
    return parts


def _cut(lines: list[str], fields: list[tuple[str, Field]], start: int, end: int) -> _Parts:
    position = fields[0][1].start
    parts = {_OPENING: _Part("".join(lines[start:position]))}
    for key, field in fields:
        parts[key] = _Part("".join(lines[position : field.end]), field.raw)
        position = field.end
    return {**parts, _CLOSING: _Part("".join(lines[position:end]))}


def _merge_parts(base: _Parts, local: _Parts, remote: _Parts, *, clashing: list[str]) -> str:
    texts = []
    for key in [*(key for key in {**local, **remote} if key != _CLOSING), _CLOSING]:
        old, ours, theirs = base.get(key), local.get(key), remote.get(key)
        part = _pick(old, ours, theirs)
        if ours not in (old, theirs) and theirs != old:
            part = _settle(key, old, ours, theirs, clashing)
        texts.append(part.text if part else "")
    return "".join(texts)


def _settle(key: str, old: _Part | None, ours: _Part | None, theirs: _Part | None, clashing: list[str]) -> _Part | None:
    """The outcome for a key that both sides changed."""
    if ours and theirs:
        if ours.children and theirs.children and _indent(ours) == _indent(theirs):
            nested = (old and old.children) or {}
            return _Part(_merge_parts(nested, ours.children, theirs.children, clashing=clashing))
        if key in _STAMPS:
            try:
                return _STAMPS[key](ours, theirs, key=lambda part: parse_date(read_word(part.raw) or ""))
            except ValueError:
                pass
    clashing.append("the header's comments" if key in (_OPENING, _CLOSING) else key)
    return ours


def _indent(part: _Part) -> int:
    line = next(line for line in part.raw.split("\n") if line.strip())
    return len(line) - len(line.lstrip())
