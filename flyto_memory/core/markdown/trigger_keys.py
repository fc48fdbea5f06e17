"""Reads the header keys that say when a memory matters: our four lists, and the keys of other tools' rule files."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.scalars import read_text, read_value, read_word
from flyto_memory.core.triggers import TRIGGER_CHARS, TRIGGER_ITEMS, TRIGGERS, UNSAID, tidied, within_limits

# Cursor and Windsurf, Copilot, Kiro.
_GLOB_KEYS = ("globs", "applyto", "filematchpattern")
_ALWAYS = {"alwaysapply": ("true", "yes"), "inclusion": ("always",), "trigger": ("always_on",)}
_EVERY_FILE = ("**", "**/*")
_KEYS = frozenset({*TRIGGERS, *_GLOB_KEYS})
_NONE: dict[str, tuple[str, ...]] = dict.fromkeys(TRIGGERS, UNSAID)
# One item of a list with commas. A comma in quotes, or in a glob's braces or brackets, is part of the item.
_ITEM = r"""(?<!\s)\s*+("(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'|(?:\{[^{}]*+\}|\[[^\[\]]*+\]|[^,])++)"""
_PAIR = r"[\w-]+:(?:\s|$)"
# "TypeError: x" and "fatal: not a repository" are messages, though YAML would take each for a mapping.
_PAIR_OF_ERRORS = r"(?!error:|fatal:|panic:|warning:)[a-z_-]+:\s*+(?:\S*+|[\"'].*)$"


def read_triggers(document: Document, metadata: Mapping[str, Any], problems: list[str]) -> dict[str, tuple[str, ...]]:
    """The four lists. A key of ours decides; without one, the list may come from the metadata or another tool's key."""
    if not metadata and _KEYS.isdisjoint(document.fields):
        return _NONE
    lists: dict[str, tuple[str, ...]] = {}
    for key in TRIGGERS:
        items = listed(document, key) if key in document.fields else None
        if items is None:
            items = _nested(metadata, key) or (_rule_globs(document) if key == "paths" else ())
        lists[key] = within_limits(items) or UNSAID
        if lists[key] != items:
            problems.append(f"only {TRIGGER_ITEMS} items of {key} count, each of up to {TRIGGER_CHARS} characters")
    return lists


def read_aliases(document: Document) -> tuple[str, ...]:
    """The other names of a note, as Obsidian and basic-memory write them."""
    titles = [read_text(document.raw("title"))] if "title" in document.fields else []
    lists = (listed(document, key) or () for key in ("aliases", "alias") if key in document.fields)
    return within_limits([*titles, *(alias for aliases in lists for alias in aliases)])


def always_applies(document: Document) -> bool:
    """Whether another tool's key makes this a rule for every request."""
    fields = document.fields
    return any(
        key in fields and (read_word(fields[key].raw) or "").lower() in words for key, words in _ALWAYS.items()
    ) or ("applyto" in fields and any(glob in _EVERY_FILE for glob in listed(document, "applyto") or ()))


def listed(document: Document, key: str) -> tuple[str, ...] | None:
    """A key's list of text; None when its value has another shape, such as a number or a mapping."""
    first, *rest = document.raw(key).split("\n")
    first = "" if first.lstrip().startswith("#") else first.strip()
    lines = [line for line in map(str.strip, rest) if line and line[0] != "#"]
    if not first and lines and lines[0][0] != "[":
        if not all(line[:2].rstrip() == "-" for line in lines):
            return _wrapped(document.raw(key))
        items = [line[2:].strip() for line in lines]
    elif first[:1] in ("|", ">"):
        items = lines if first[0] == "|" else [" ".join(lines)]
    else:
        items = _inline(" ".join(map(_uncommented, [first, *lines])).strip(), key)
    pair = _PAIR_OF_ERRORS if key == "errors" else _PAIR
    items = list(map(_uncommented, items))
    if any(re.match(pair, item) or re.match(r"\{[^{}]*:|\[.*\]$|[-&] ", item) for item in items):
        return None
    # A bare `404` among messages is one of them. Alone, a number or a flag is a count or a switch.
    if items and all(re.fullmatch(r"(?i)[-+]?[\d.]+|true|false|yes|no", item) for item in items):
        return None
    texts = [read_text(item) for item in items if item.lower() not in ("~", "null")]
    if key in ("paths", *_GLOB_KEYS) and first[:1] in ("'", '"'):
        # Rule files put several globs in one quoted value.
        texts = [glob for text in texts for glob in _split(text)]
    return tidied(texts)


def _inline(text: str, key: str) -> list[str]:
    if text[:1] == "[" and text[-1] == "]":
        return _split(text[1:-1])
    return [text] if key == "errors" and text else _split(text)


def _split(text: str) -> list[str]:
    return [item for item in map(str.strip, re.findall(_ITEM, text)) if item]


def _uncommented(text: str) -> str:
    if " #" not in text:
        return text
    found = re.match(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|(?! #\s).)*+""", text)
    return found[0].rstrip() if found else text


def _wrapped(raw: str) -> tuple[str, ...] | None:
    """A block whose items take more than a line each. Only a YAML reader can tell long texts from mappings."""
    try:
        value = read_value(raw)
    except ValueError:
        return None
    return _texts(value)


def _texts(value: object) -> tuple[str, ...] | None:
    return tidied(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else None


def _nested(metadata: Mapping[str, Any], key: str) -> tuple[str, ...] | None:
    """A list that an agent put under `metadata`, beside its type. Any other program's `metadata.paths` is its own."""
    return _texts(metadata.get(key)) if "recall_when" in metadata else None


def _rule_globs(document: Document) -> tuple[str, ...]:
    found = ((key, glob) for key in _GLOB_KEYS if key in document.fields for glob in listed(document, key) or ())
    return tidied(glob for key, glob in found if not (key == "applyto" and glob in _EVERY_FILE))
