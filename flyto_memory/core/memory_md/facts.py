"""The facts that a person wrote in MEMORY.md itself, each as an entry that search can find."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from flyto_memory.core.entry import Entry, revision_of
from flyto_memory.core.escaping import one_line
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.memory_md.block import hand_text
from flyto_memory.core.names import FACT, MEMORY_MD, NAME_CHARS, fold

_FACT_CHARS, _DESCRIPTION_CHARS = 2000, 200
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_ITEM = re.compile(r" ?(?:[-*+]\s|\d{1,3}[.)]\s|(?=\|))")
_LINK = re.compile(
    r"\[[^\[\]]*+\]\([^():]+\.md(?:#[^()]*+)?\)|\[\[[^\[\]]++\]\]|(?<![\w./-])[\w./-]+\.md\W{0,3} [-—–] "
)
_LABEL_WORDS = 3


def facts_in(data: bytes) -> dict[str, Entry]:
    """Each outermost list item, table row and paragraph, named for its heading, by its key in the search index."""
    facts = {}
    for heading, text in _pieces(hand_text(Document(data).content)):
        if any(map(str.isalpha, text)):
            revision = revision_of(f"{heading}\n{text}".encode(errors="replace"))
            line = one_line(text)
            # Cut between words: half a secret would slip past the mask.
            summary = line if len(line) <= _DESCRIPTION_CHARS else line[:_DESCRIPTION_CHARS].rpartition(" ")[0]
            name = heading if 0 < len(heading) <= NAME_CHARS else MEMORY_MD
            entry = Entry(name, description=summary, content=text, path=MEMORY_MD, revision=revision)
            facts[FACT + revision[:16]] = entry
    return facts


def section_of(files: Sequence[bytes], name: str) -> Entry | None:
    """The facts of this name in some MEMORY.md files as one entry to read. The name MEMORY.md gives all their text."""
    if fold(name) == fold(MEMORY_MD):
        name, texts = MEMORY_MD, [hand_text(Document(data).content).strip() for data in files]
    else:
        facts = [fact for data in files for fact in facts_in(data).values() if fold(fact.name) == fold(name)]
        name, texts = facts[0].name if facts else name, [fact.content for fact in facts]
    text = "\n\n".join(filter(None, texts))
    revision = revision_of(text.encode(errors="replace"))
    return Entry(name, content=text, path=MEMORY_MD, revision=revision) if text else None


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    heading, lines, size, in_code = "", list[str](), 0, False
    for line in [*re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text).split("\n"), None]:
        title = item = None
        is_pointer, is_break = False, line is None
        if line is not None and not in_code:
            title, item = _HEADING.match(line), _ITEM.match(line)
            is_pointer = _is_pointer(line[:600])
            is_break = bool(title or item or is_pointer or not line.strip())
        # A list stays with the line that leads into it, which may turn its meaning: "Never do these:".
        is_led = bool(item and lines and lines[0].rstrip("*_ ").endswith(":") and not is_pointer)
        if lines and ((is_break and not is_led) or (size > _FACT_CHARS and not in_code)):
            if len(lines) > 1 or not (is_pointer and lines[0].rstrip("*_ ").endswith(":")):
                yield heading, "\n".join(lines).strip()
            lines, size = [], 0
        if title:
            heading = one_line(title[2]).strip("# ")
        elif line is not None and not is_pointer and (lines or line.strip()):
            lines.append(line[item.end() :] if item and not lines else line)
            size += len(line)
            in_code ^= line.lstrip().startswith(("```", "~~~"))


def _is_pointer(line: str) -> bool:
    """Whether a line starts with a link to a memory, perhaps after a short or bold label. That memory has the fact."""
    link = _LINK.search(line)
    label = re.sub(r"\*\*[^*]*+\*\*", "", line[: link.start()]) if link else ""
    return link is not None and len(re.findall(r"[^\W\d]+", label)) <= _LABEL_WORDS
