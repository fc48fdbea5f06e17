"""Checks the text that a model wants written into a memory."""

from __future__ import annotations

import contextlib
from typing import Any

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.escaping import printable
from flyto_memory.core.model_text import check_whole
from flyto_memory.core.names import DESCRIPTION_CHARS, NAME_CHARS
from flyto_memory.core.secrets.scan import MASK_PREFIX
from flyto_memory.core.triggers import TRIGGERS, within_limits
from flyto_memory.editor.models.reply import Item
from flyto_memory.stores.inner import Mask

_LIMITS = {"name": NAME_CHARS, "description": DESCRIPTION_CHARS, "content": 30_000, "reason": 500, "type": 64}


def triggers_of(item: Item, mask: Mask, old: Entry | None = None) -> dict[str, Any]:
    """The lists that say when a memory matters, after those of `old`. A bad item is dropped: the fact is still good."""
    lists = {}
    for key in TRIGGERS:
        given, items = item.get(key), [*getattr(old, key, ())]
        for value in given if isinstance(given, list) else [given]:
            with contextlib.suppress(InvalidEntry):
                items.append(text_of({"description": value}, "description", mask))
        if items:
            lists[key] = within_limits(items)
    return lists


def text_of(item: Item, key: str, mask: Mask, *, default: str | None = None) -> str:
    """The field as it will be stored. Without a `default`, it must be there."""
    value = item.get(key)
    if not isinstance(value, str | None):
        raise InvalidEntry(f'"{key}" must be text')
    text = printable(value or "").strip()
    if not text:
        if default is None:
            raise InvalidEntry(f'"{key}" is missing or empty')
        return default
    if len(text) > _LIMITS[key]:
        raise InvalidEntry(f'"{key}" is over the limit of {_LIMITS[key]:,} characters')
    stored = text if key == "content" else " ".join(text.split())
    if MASK_PREFIX in stored or mask(text) != text or mask(stored) != stored:
        raise InvalidEntry(f'"{key}" holds a secret or its mask; say only where the secret is kept')
    check_whole(key, stored)
    return stored
