"""The secret check of a whole file. Sync, `doctor` and every write of exact bytes use it, so they agree with `save`."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from flyto_memory.core.encoding import decode
from flyto_memory.core.entry import Entry
from flyto_memory.core.guards import fields_of, flatten, guard_masks, refusal
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import read_values
from flyto_memory.core.markdown.scalars import read_text, read_value
from flyto_memory.core.secrets.scan import find_secrets


class FileSecret(NamedTuple):
    """A secret in a file. `line` is 0 for one in the file's name, and `id` stands for it in an allow list."""

    rule: str
    line: int
    id: str

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.line else "its name"


def secrets_in_file(path: str, data: bytes, allow: Collection[str] = ()) -> list[FileSecret]:
    """The secrets in a file's name and text, by line. The header is judged both as written and as it is read."""
    document = Document(data)
    head = "".join(document.head)
    found = [secret for _, secret in _located(path, 0, allow)]
    found += _in_header(path, document, head, allow) if head else ()
    found += [secret for _, secret in _located(document.body, head.count("\n") + 1, allow)]
    return sorted(found, key=lambda secret: secret.line)


def guard_file(what: str, data: bytes, old: bytes | None, allow: Collection[str]) -> None:
    """Refuses a secret that `data` adds to the `old` bytes, and a mask written over one. `what` names the file."""
    if found := secrets_in_file("", data, allow):
        known = {secret.id for secret in secrets_in_file("", old or b"")}
        for secret in found:
            if secret.id not in known:
                raise refusal(what, *secret)
    if old:
        guard_masks([decode(data)[0]], decode(old)[0])


def _in_header(path: str, document: Document, head: str, allow: Collection[str]) -> list[FileSecret]:
    """One secret may be seen twice, with and without the header's punctuation. Allowing either form is enough."""
    texts = list(_decoded(path, document))
    if not find_secrets("\n\n".join([head, *(text for _, text in texts)])):
        return []

    def secrets(allowed: Collection[str]) -> Iterator[tuple[str, FileSecret]]:
        for line, text in texts:
            yield from ((value, secret._replace(line=line)) for value, secret in _located(text, line, allowed))
        yield from _located(head, 1, allowed)

    refused = list(secrets(allow))
    passed = {value for value, _ in set(secrets(())) - set(refused)} if allow else set()
    first: dict[str, FileSecret] = {}
    for value, secret in refused:
        if value not in passed:
            first.setdefault(value, secret)
    return list({secret.id: secret for secret in first.values()}.values())


def _decoded(path: str, document: Document) -> Iterator[tuple[int, str]]:
    """The line and the text of each header value, without its quotes and escapes."""
    known = fields_of(Entry(**read_values(document, path, [])))
    for key, field in document.fields.items():
        if key in known and key not in ("body", "path"):
            yield field.start + 1, known[key]
            continue
        value = read_text(field.raw)
        with contextlib.suppress(ValueError):
            value = read_value(field.raw)
        yield field.start + 1, "\n".join(flatten(field.key, value))


def _located(text: str, line: int, allow: Collection[str]) -> Iterator[tuple[str, FileSecret]]:
    """Each secret's bare value and its finding. `text` starts on `line`."""
    position = 0
    for finding in find_secrets(text, allow):
        line += text.count("\n", position, finding.start)
        position = finding.start
        yield text[finding.start : finding.end].rstrip("\\\"',]}"), FileSecret(finding.rule, line, finding.id)
