"""Where Claude Code keeps its own memory of a project."""

from __future__ import annotations

import os
import struct
import unicodedata

_LONGEST_KEY = 200


def claude_home() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join("~", ".claude"))


def claude_key(root: str) -> str:
    """The name of Claude Code's folder for a project. Being JavaScript, it counts and hashes UTF-16 units."""
    encoded = unicodedata.normalize("NFC", root).encode("utf-16-le", "surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    key = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(key) <= _LONGEST_KEY:
        return key
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{key[:_LONGEST_KEY]}-{digits or 0}"


def claude_folder(root: str) -> str:
    return os.path.join(claude_home(), "projects", claude_key(root), "memory")


def key_is_ambiguous(root: str) -> bool:
    """Whether another project may get the same folder: letters were dropped, or a directory with that key exists."""
    return not root.isascii() or any(folder != root for folder in folders_with_key(claude_key(root)))


def folders_with_key(wanted: str) -> list[str]:
    """The directories to which Claude Code would give this key."""
    drive = f"{wanted[0]}:" if os.name == "nt" and wanted[1:3] == "--" else ""
    found, pending = [], [drive + os.sep]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                folders = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        for folder in folders:
            key = claude_key(folder)
            if key == wanted:
                found.append(folder)
            if wanted.startswith(key + "-"):
                pending.append(folder)
    return found
