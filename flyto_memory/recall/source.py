"""What recall needs of one store, and the filters on what it may return."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from unicodedata import normalize

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.names import fold
from flyto_memory.recall.search_index import SearchIndex

if TYPE_CHECKING:
    from flyto_memory.core.entry import File

T = TypeVar("T")
Accept = Callable[[Mapping[str, Any]], bool]
"""Judges a memory by its header: the fields of `Entry` as JSON values, of which empty ones may be missing."""


class Source(Protocol):
    """One store's memories. Each call sees whole batches only."""

    def refresh(self) -> None:
        """Brings the index up to date with the files."""

    def query(self, action: Callable[[SearchIndex], T]) -> T:
        """Runs `action` under the index's lock, perhaps twice. It must be quick and call no user code."""

    def load(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Reads memories from their files, leaving out those that are gone."""

    def read(self, path: str) -> File | None:
        """One file as it is, or None if there is none."""


def hidden_names(nearer: Sequence[Source], names: Collection[str], now: float) -> set[str]:
    """Those of `names` that a live memory in a `nearer` layer has too. The nearest layer wins a name."""
    keys = {fold(name) for name in names} if nearer else ()
    taken = {normalize("NFC", name) for source in nearer for name in source.query(lambda i: i.live_names(keys, now))}
    return {name for name in names if normalize("NFC", name) in taken} if taken else set()


def header_filter(
    type: str | Collection[str] | None, tag: str | None, metadata: Mapping[str, Any] | None
) -> Accept | None:
    """`type` may list several. It and the tag match in any letter case; a metadata value, also as text."""
    if type is None and tag is None and not metadata:
        return None
    kinds = () if type is None else [type] if isinstance(type, str) else type
    are_kinds = isinstance(kinds, Collection) and all(isinstance(kind, str) for kind in kinds)
    if not (are_kinds and isinstance(tag, str | None) and isinstance(metadata, Mapping | None)):
        raise InvalidEntry("the filters type and tag are text, or for type a list of it, and metadata is a mapping")
    wanted = {kind.lower() for kind in kinds}

    def accept(header: Mapping[str, Any]) -> bool:
        held = header.get("metadata", {})
        return (
            (type is None or header.get("type") in wanted)
            and (tag is None or tag.casefold() in map(str.casefold, header.get("tags", ())))
            and all(
                key in held and value in (held[key], _as_text(held[key])) for key, value in (metadata or {}).items()
            )
        )

    return accept


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
