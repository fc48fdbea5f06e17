"""Recognises the copies of MEMORY.md that file-sync tools, editors and merges leave beside it."""

from __future__ import annotations

import re

from flyto_memory.core.encoding import decode
from flyto_memory.core.names import MEMORY_MD, stem_of

INDEX_COPY = f"it is a copy of {MEMORY_MD}, and no memory; move any lines that you need into {MEMORY_MD}, and remove it"

# The words for a copy or a conflict, in the languages in which Dropbox, Nextcloud, Windows and macOS write them.
_WORDS = "conflict|conflit|konflikt|copy|copia|cópia|copie|kopi|копия|конфликт|副本|冲突|衝突|コピー|競合|복사본|충돌"
_NAME = (
    r"MEMORY(?:\.md)?(?: \d+| ?\(.*\))"  # iCloud, Google Drive, Dropbox, Box, Nextcloud, Seafile, pCloud, MEGA
    r"|(?i:memory(?:\.md)?[._ -]+(?:sync-)?conflict(?:ed)?[-_ ]?\d.*)"  # Syncthing, ownCloud, rclone
    rf"|(?i:memory \(.*(?:{_WORDS}).*\))"
    r"|MEMORY_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+"  # git mergetool
    rf"|(?=.*MEMORY)(?i:.*(?:{_WORDS})(?![-_][a-z]{{4}}|right)).*"  # Synology, Resilio, Tresorit, file managers
    r"|MEMORY-(?:(?:DESKTOP|LAPTOP)-\w.*|.*(?i:macbook|imac|mac.mini|-pc).*)"  # OneDrive adds the computer's name
)
# OneDrive's copy can have any name, so the generated block gives a copy away too.
_BLOCK = r"(?m)^<!-- flyto-memory:(?:begin|end) "
_FENCED = r"(?ms)^(```|~~~).*?(?:^\1|\Z)"
_HEADER = r"\s*---\s*\n(?:.*\n){0,40}?(?i:name|description|type):"


def is_index_copy(path: str, data: bytes) -> bool:
    """Whether a file other than MEMORY.md is a copy of it, by its name or its generated block."""
    stem = stem_of(path)
    has_block = b"flyto-memory:" in data or data[:2] in (b"\xff\xfe", b"\xfe\xff")
    if path == MEMORY_MD or not (has_block or "memory" in stem.lower()):
        return False
    text = decode(data)[0]
    named = "memory" in stem.lower() and re.fullmatch(_NAME, stem) is not None
    has_block = has_block and re.search(_BLOCK, re.sub(_FENCED, "", text)) is not None
    if re.match(_HEADER, text):
        return has_block and "MEMORY" in stem
    return named or has_block
