"""Checks that a change must pass before it is written: the entry's shape, and the secret guard."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import GuardRejected, InvalidEntry, SecretDetected
from flyto_memory.core.names import DESCRIPTION_CHARS, MEMORY_BYTES, NAME_CHARS
from flyto_memory.core.secrets.scan import MASK_PREFIX, find_secrets
from flyto_memory.core.triggers import TRIGGERS, checked_trigger

Guard = Callable[[Entry, Entry | None], None]
"""Gets the entry about to be written and the one that it replaces. Raises `GuardRejected` to refuse the batch."""

_METADATA_DEPTH = 16


def checked(entry: Entry) -> Entry:
    """The entry as it will read back. Raises InvalidEntry for one that cannot be stored."""
    if not isinstance(entry, Entry):
        raise InvalidEntry(f"expected an Entry, not {type(entry).__name__}")
    for key in ("name", "description", "content", "type", "source", "superseded_by", "path"):
        value = getattr(entry, key)
        if value is not None or key in ("name", "description", "content"):
            check_text(key, value)
    for item in (*entry.tags, *entry.refs):
        check_text("each tag and ref", item)
    for key in TRIGGERS:
        for item in getattr(entry, key):
            check_text(f"each item of {key}", item)
    triggers: dict[str, Any] = {key: checked_trigger(key, getattr(entry, key)) for key in TRIGGERS}
    if len(entry.description) > DESCRIPTION_CHARS:
        raise InvalidEntry("the description is over the limit of 2,000 characters; move the rest into the body")
    if len(entry.content) > MEMORY_BYTES:
        raise InvalidEntry("the content is over the limit of 1 MiB for a memory; split it")
    content = entry.content
    if "\r" in content:
        content = "\n".join(line.rstrip("\r") for line in content.split("\n"))
    return replace(
        entry,
        name=checked_name(entry.name),
        type=(entry.type or "").strip().lower() or None,
        content=content,
        tags=tuple(dict.fromkeys(filter(None, map(str.strip, entry.tags)))),
        source=entry.source or None,
        pinned=bool(entry.pinned),
        metadata=_json_value(entry.metadata, 0),
        **triggers,
    )


def checked_name(name: str) -> str:
    check_text("name", name)
    name = name.strip()
    if not name:
        raise InvalidEntry("a memory needs a name")
    if len(name) > NAME_CHARS:
        raise InvalidEntry("the name is over the limit of 200 characters; move the rest into the description")
    if any(char < " " for char in name):
        raise InvalidEntry("a name is one line with no control characters")
    return name


def check_text(key: str, value: object) -> None:
    if not isinstance(value, str):
        raise InvalidEntry(f"{key} must be text, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidEntry(f"{key} is not valid Unicode; check the encoding that it was read with") from None


def _json_value(value: Any, depth: int) -> Any:
    if depth > _METADATA_DEPTH:
        raise InvalidEntry(f"metadata is over the limit of {_METADATA_DEPTH} levels")
    if isinstance(value, Mapping):
        for key in value:
            check_text("a metadata key", key)
            if len(key) > NAME_CHARS:
                raise InvalidEntry("a metadata key is over the limit of 200 characters")
        return {key: _json_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item, depth + 1) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        check_text("metadata", value)
    elif isinstance(value, int) and abs(value) >= 10**100:
        raise InvalidEntry("a number in metadata is over the limit of 100 digits; give it as text")
    elif not (value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))):
        raise InvalidEntry(f"metadata holds only JSON values, not this {type(value).__name__}")
    return value


def guard_secrets(new: Mapping[str, str], old: Mapping[str, str], allow: Collection[str]) -> None:
    """Refuses a secret that the `new` fields add to the `old` ones, and a mask written over an old secret."""
    before = "\n\n".join(old.values())
    for field, text in new.items():
        if text == old.get(field):
            continue
        findings = find_secrets(text, allow)
        known = {finding.id for finding in find_secrets(before)} if findings else ()
        for finding in findings:
            if finding.id not in known:
                raise refusal(field, finding.rule, text.count("\n", 0, finding.start) + 1, finding.id)
    guard_masks(new.values(), before)


def guard_masks(new: Iterable[str], before: str) -> None:
    """Refuses text that has more masks than the text `before` it, if that one holds a secret."""
    if sum(text.count(MASK_PREFIX) for text in new) > before.count(MASK_PREFIX) and find_secrets(before):
        raise GuardRejected("the text holds a mask where the file holds a secret; edit around the masked part")


def refusal(what: str, rule: str, line: int, finding: str) -> SecretDetected:
    return SecretDetected(
        f"line {line} of the {what} holds a secret ({rule}), so nothing was saved; say where the "
        f"secret is kept instead, or allow finding {finding} if it is harmless",
        rule=rule,
        line=line,
        finding=finding,
    )


def fields_of(entry: Entry | None) -> dict[str, str]:
    """All the text of an entry, by field."""
    if entry is None:
        return {}
    return {
        "name": entry.name,
        "description": entry.description,
        "body": entry.content,
        "type": entry.type or "",
        "tags": "\n".join(entry.tags),
        "source": entry.source or "",
        "refs": "\n".join(entry.refs),
        "superseded_by": entry.superseded_by or "",
        "metadata": "\n".join(flatten("", entry.metadata)),
        "path": entry.path or "",
        **{key: "\n".join(getattr(entry, key)) for key in TRIGGERS},
    }


def flatten(key: str, value: Any) -> Iterator[str]:
    """A JSON value as `key: "text"` lines, so that the secret check sees each text beside its label."""
    if isinstance(value, Mapping):
        for inner, item in value.items():
            yield from flatten(f"{key} {inner}".lstrip(), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from flatten(key, item)
    else:
        yield f'{key}: "{value}"'
