"""Compares a memory's `refs` with the project as it is now. Refs arrive by sync, so nothing outside it is read."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from flyto_memory.core.encoding import decode
from flyto_memory.core.escaping import one_line
from flyto_memory.core.secrets.scan import mask
from flyto_memory.recall.freshness.refs import Ref, digest_of, parse_ref

# A recall has milliseconds. Of a larger file, only its existence is evidence.
FILE_BYTES = 1024 * 1024
MOST_REFS = 32
_NAMED_IN_NOTE = 4
_COMMENT_MARKS = {
    "#": "py pyi rb sh bash zsh pl r ex exs tf toml yaml yml",
    "//": "c h cc cpp hpp cs go rs java kt scala swift dart php js jsx mjs cjs ts tsx zig",
    "--": "sql lua hs",
}


class Sight(NamedTuple):
    """What is at a path. `state` is "file", "large", "folder", "gone", or "hidden" when we may not or cannot look."""

    state: str
    data: bytes = b""


class Drift(NamedTuple):
    """A cited file that is "gone" or "changed", as `state` says. With a `symbol`, only that name is gone from it."""

    path: str
    state: str
    symbol: str | None = None

    def __str__(self) -> str:
        path, symbol = (one_line(mask(text), 120) for text in (self.path, self.symbol or ""))
        if symbol:
            return f"`{symbol}` is gone from {path}"
        return f"{path} is gone" if self.state == "gone" else f"{path} has changed"


class Comparison(NamedTuple):
    """How a memory's refs compare with the project. `unchanged`: it has some, and each was compared and matches."""

    drifts: list[Drift]
    unchanged: bool


def look(root: str, path: str) -> Sight:
    """What is at `path` in the project. `root` must have its links resolved already."""
    try:
        real = os.path.realpath(os.path.join(root, path))
        if not real.startswith(os.path.join(root, "")) or _is_private(real[len(root) :]):
            return Sight("hidden")
        status = os.stat(real)
        if not stat.S_ISREG(status.st_mode):
            return Sight("folder" if stat.S_ISDIR(status.st_mode) else "hidden")
        if status.st_size > FILE_BYTES:
            return Sight("large")
        with open(real, "rb") as file:
            return Sight("file", file.read(FILE_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return Sight("gone")
    except (OSError, ValueError):
        return Sight("hidden")


def _is_private(path: str) -> bool:
    # Even a short hash of a file of passwords would let a teammate test guesses.
    parts = path.lower().split(os.sep)
    return ".git" in parts or parts[-1] == ".env" or parts[-1].startswith(".env.")


def code_of(path: str, data: bytes) -> str:
    """A file's text without its comment lines, where a name often outlives what it named."""
    text, extension = decode(data)[0], os.path.splitext(path)[1][1:].lower()
    for mark, extensions in _COMMENT_MARKS.items():
        if extension in extensions.split():
            return "\n".join(line for line in text.splitlines() if not line.lstrip().startswith(mark))
    return text


def holds(text: str, word: str) -> bool:
    """Whether `word` stands in `text` as a whole identifier. Only ASCII joins on: Chinese has no spaces."""
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        neighbours = text[start - 1 : start] + text[end : end + 1]
        if not any(char == "_" or (char.isascii() and char.isalnum()) for char in neighbours):
            return True
        start = text.find(word, end)
    return False


def examine(refs: Sequence[str], root: str) -> Comparison:
    if not os.path.isdir(root):
        return Comparison([], False)
    drifts: list[Drift] = []
    compared = []
    for ref in filter(None, map(parse_ref, refs[:MOST_REFS])):
        sight = look(root, ref.path)
        if sight.state == "gone" and not names_a_file(ref):
            continue
        drifts += drifts_of(ref, sight)
        compared.append(ref.is_comparable and sight.state == "file")
    return Comparison(drifts, bool(compared) and all(compared) and not drifts and len(refs) <= MOST_REFS)


def names_a_file(ref: Ref) -> bool:
    """Whether a ref looks like a file. People also list tickets and titles there, which are not missing files."""
    has_extension = os.path.splitext(ref.path)[1][1:2].isalpha() or ref.path.startswith(".")
    return bool(ref.digest) or (" " not in ref.path and ("/" in ref.path or has_extension))


def drifts_of(ref: Ref, sight: Sight) -> list[Drift]:
    if sight.state == "gone":
        return [Drift(ref.path, "gone")]
    if sight.state == "hidden" or (sight.state == "file" and ref.digest == digest_of(sight.data)):
        return []
    text = code_of(ref.path, sight.data)
    symbols = ref.symbols[:MOST_REFS] if sight.state == "file" else ()
    lost = [Drift(ref.path, "gone", name) for name in symbols if not holds(text, name)]
    return lost or ([Drift(ref.path, "changed")] if ref.is_comparable else [])


def evidence_note(refs: Sequence[str], root: str) -> str | None:
    drifts, unchanged = examine(refs, root)
    if not drifts:
        return "The files that this memory cites are all unchanged." if unchanged else None
    drifts.sort(key=lambda drift: drift.state != "gone")
    more = f"; and {len(drifts) - _NAMED_IN_NOTE} more" if len(drifts) > _NAMED_IN_NOTE else ""
    listed = "; ".join(map(str, drifts[:_NAMED_IN_NOTE])) + more
    return f"The code has moved on since this memory was saved: {listed}. Check it before you rely on it."
