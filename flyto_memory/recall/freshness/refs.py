"""The syntax of one item of `refs`: `path`, then any `#symbol`s, then `@v1-hash` once the file has been seen."""

from __future__ import annotations

from typing import NamedTuple

from flyto_memory.core.entry import revision_of

_HASH_VERSION = "v1"
_HASH_CHARS = 12


class Ref(NamedTuple):
    """`path` is relative to the project's root, with forward slashes. `digest` is empty when none was recorded."""

    path: str
    symbols: tuple[str, ...] = ()
    digest: str = ""

    def __str__(self) -> str:
        return "#".join([self.path, *self.symbols]) + (f"@{self.digest}" if self.digest else "")

    @property
    def is_comparable(self) -> bool:
        """Whether it has a digest that this release could have made."""
        return self.digest.startswith(_HASH_VERSION + "-")


def digest_of(data: bytes) -> str:
    """A short hash of a file that is the same on every clone, whatever its line endings."""
    text = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return f"{_HASH_VERSION}-{revision_of(text)[:_HASH_CHARS]}"


def parse_ref(text: str) -> Ref | None:
    """Reads a ref, also as `a.py::name` or `a.py:12`. None for what is no path inside a project, such as a URL."""
    text = text.strip().replace("\\", "/")
    rest, _, digest = text.rpartition("@")
    version, _, value = digest.partition("-")
    if not (rest and version[:1] == "v" and version[1:].isdigit() and value.isalnum()):
        rest, digest = text, ""
    folder, slash, tail = rest.rpartition("/")
    name, *anchors = tail.replace(":", "#").split("#")
    parts = [part for part in (folder + slash + name).split("/") if part not in ("", ".")]
    if not parts or ".." in parts or rest.startswith(("/", "~")) or ":" in folder or not rest.isprintable():
        return None
    words = (word for anchor in anchors for word in anchor.removesuffix("()").split("."))
    symbols = [word for word in words if word.isidentifier() and not word.removeprefix("L").isdigit()]
    return Ref("/".join(parts), tuple(dict.fromkeys(symbols)), digest)
