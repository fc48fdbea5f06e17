"""Checks the text that a model wants written into a memory."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.escaping import printable
from flyto_memory.core.names import DESCRIPTION_CHARS, NAME_CHARS
from flyto_memory.core.secrets.scan import MASK_PREFIX
from flyto_memory.core.triggers import TRIGGERS, within_limits
from flyto_memory.editor.models.reply import Item
from flyto_memory.stores.inner import Mask

_LIMITS = {"name": NAME_CHARS, "description": DESCRIPTION_CHARS, "content": 30_000, "reason": 500, "type": 64}
_FILLER = re.compile(
    r"(?is)<[^<>]*+>|\[[^\[\]]*+\]|\{+[^{}]*+\}+|lorem ipsum.*|todo|tbd|n/?a|none|null|undefined|unknown|string|text"
    r"|x{3,}|placeholder|unchanged|no changes?|same as (?:above|before)|see above|nothing(?: to \w+)?"
    r"|(?:(?:the|your|memory) )*+(?:name|title|description|content|body|reason|memory)(?:(?: goes)? here)?"
)
_GAP = re.compile(
    r"(?i)[\[(<](?:\.\.\.|…)? ?(?:(?:the )?(?:rest|remainder|existing|previous|original)\b[^\n\[\]()<>]{0,40}"
    r"(?:unchanged|omitted|here|as before)|insert [^\n\[\]()<>]{1,40} here)[. …]{0,4}[\])>]"
)
_PROTOCOL = re.compile(
    r"(?i)<[|｜][^\s<>]{1,40}[|｜]>|\[/?(?:INST|TOOL_CALLS)\]|<</?SYS>>|\"(?:op|changes|tool_calls)\"\s{0,8}:\s{0,8}"
    r"(?:\[|\"(?:add|update|supersede|merge)\"(?!\s{0,8},\s{0,8}\"path\"))"
    r"|(?:<|&lt;)/?(?:\w{1,12}:)?(?:tool_(?:call|use|result|response)s?|function_(?:call|result)s?|invoke"
    r"|parameter name|function=\w+|think(?:ing)?|memory-[a-z]+|system-reminder|(?:start|end)_of_turn)[\s>=]"
)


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
    # A memory may well be about a tag or a template, and then names it in backticks.
    prose = re.sub(r"(?<!`)`[^`\n]++`(?!`)", "code", stored)
    if _PROTOCOL.search(prose):
        raise InvalidEntry(f'"{key}" holds a protocol fragment; write plain prose')
    if not any(map(str.isalnum, stored)) or _FILLER.fullmatch(stored.rstrip(".… ")) or _GAP.search(prose):
        raise InvalidEntry(f'"{key}" is or holds a placeholder; write the real text in full')
    return stored
