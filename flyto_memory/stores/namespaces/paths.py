"""The folder of each namespace (layout 1). The mapping is one to one on every file system, and can be read back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import unquote

from flyto_memory.core.errors import UnsafePath

# No escaped part holds "@" or "+". So no namespace lies inside another's memories, and a split part is told from two.
MEMORIES = "@memory"
_CONTINUED = "+"
_NAME_BYTES = 200
_PART_CHARS = 120
_DEVICE = r"con|prn|aux|nul|com[0-9]|lpt[0-9]"


def folders_of(name: str) -> list[str]:
    """The folders from the root down to the one that holds `MEMORIES`."""
    folders = []
    for part in _parts(name):
        plain = _folded_apart(part)
        *chunks, last = (plain[at : at + _PART_CHARS] for at in range(0, len(plain), _PART_CHARS))
        folders += [chunk + _CONTINUED for chunk in chunks]
        folders.append(_no_device(last))
    return folders


def name_of(folders: Sequence[str]) -> str | None:
    """The namespace that `folders_of` puts there; None for a folder that somebody else made."""
    name = unquote("/".join(folders).replace(_CONTINUED + "/", ""))
    try:
        return name if folders_of(name) == list(folders) else None
    except UnsafePath:
        return None


def escaped(text: str) -> str:
    """`text` as a file's name that no other text has, on any file system. It may be too long for one."""
    return _no_device(_folded_apart(text))


def _folded_apart(text: str) -> str:
    # Only lower-case ASCII is left, so a file system that folds case or Unicode forms has nothing to fold.
    return re.sub(r"[^a-z0-9_-]", lambda found: _escape(found[0]), text)


def _no_device(name: str) -> str:
    return _escape(name[0]) + name[1:] if re.fullmatch(_DEVICE, name) else name


def _escape(character: str) -> str:
    return "".join(f"%{byte:02x}" for byte in character.encode())


def _parts(name: str) -> list[str]:
    if not isinstance(name, str):
        raise UnsafePath(f"a namespace is named by text, not {type(name).__name__}")
    if len(name.encode(errors="replace")) > _NAME_BYTES:
        raise UnsafePath(f"a namespace's name is over the limit of {_NAME_BYTES} bytes; use a shorter id")
    parts = name.split("/")
    if {"", ".", ".."}.intersection(parts) or re.search(r"[\x00-\x1f\x7f\\\ud800-\udfff]", name):
        raise UnsafePath(f"{name!r} is not a namespace; give parts with one slash between them, as in acme/user-42")
    return parts
