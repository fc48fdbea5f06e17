"""Which file holds an item: a folder for each label of its namespace, and a file named after its key."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import unquote

from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.guards import check_text
from flyto_memory.stores.namespaces.paths import escaped

Address = tuple[tuple[str, ...], str]

_PART_CHARS = 120
# Agents load files of these names as instructions.
_SPECIAL = ("memory", "claude", "agents", "gemini")


def path_of(namespace: Sequence[str], key: str) -> str:
    """Where a new item goes. No two items share a path, on any file system."""
    check_text("an item's key", key)
    return f"{_folder(namespace)}{_stem(key)}.md"


def folders_of(namespace: Sequence[str]) -> list[str]:
    """The starts of the paths in a namespace: ours, and that of a folder which a person named."""
    return list(dict.fromkeys([_folder(namespace), "".join(f"{label}/" for label in namespace)]))


def paths_of(namespace: Sequence[str], key: str) -> list[str]:
    """Each path at which an item may be, ours first."""
    paths = (f"{folder}{stem}.md" for folder in folders_of(namespace) for stem in (_stem(key), key))
    return list(dict.fromkeys([path_of(namespace, key), *paths]))


def address_of(path: str, noted: object) -> Address:
    """The namespace and key of a file. What its header `noted` counts only while the file is where we put it."""
    parts = [str(part) for part in noted] if isinstance(noted, list) else []
    if parts and path_of(parts[:-1], parts[-1]) == path:
        return tuple(parts[:-1]), parts[-1]
    *folders, stem = path[:-3].split("/")
    labels, key = [unquote(folder) for folder in folders], unquote(stem)
    return tuple(labels if [*map(_part, labels)] == folders else folders), key if _stem(key) == stem else stem


def is_shortened(path: str) -> bool:
    """Whether a path has lost part of a label or key, which the header must then hold."""
    return "~" in path


def _folder(namespace: Sequence[str]) -> str:
    if not isinstance(namespace, tuple | list):
        raise InvalidEntry(f'a namespace is a tuple such as ("users", "42"), not {type(namespace).__name__}')
    for label in namespace:
        check_text("each label of a namespace", label)
    return "".join(f"{_part(label)}/" for label in namespace)


def _stem(key: str) -> str:
    return f"%{ord(key[0]):x}{key[1:]}" if key in _SPECIAL else _part(key)


def _part(text: str) -> str:
    part = escaped(text)
    if 0 < len(part) <= _PART_CHARS:
        return part
    return re.sub(r"%.?$", "", part[:40]) + "~" + revision_of(text.encode())[:32]
