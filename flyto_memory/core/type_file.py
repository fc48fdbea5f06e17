"""A custom type as a markdown file in `.types/`."""

from __future__ import annotations

from flyto_memory.core.document import Document
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.names import stem_of
from flyto_memory.core.scalars import read_list, read_text, read_word, write_value
from flyto_memory.core.types import GUIDANCE, TypeInfo


def read_type(path: str, data: bytes) -> TypeInfo:
    """Raises InvalidEntry for a file that defines no valid type. The body stands in for a missing description."""
    document = Document(data)
    guidance = {key: read_text(document.raw(key)) for key in GUIDANCE}
    guidance["description"] = guidance["description"] or document.content.strip()
    try:
        return TypeInfo(
            read_text(document.raw("name")) or stem_of(path),
            scope=(read_word(document.raw("scope")) or "team").lower(),
            examples=read_list(document.raw("examples")),
            sort_order=int(read_word(document.raw("sort_order")) or 100),
            **guidance,
        )
    except ValueError:
        raise InvalidEntry(f"{path}: examples must be a list, and sort_order a whole number") from None
    except InvalidEntry as error:
        raise InvalidEntry(f"{path}: {error}") from None


def write_type(info: TypeInfo) -> bytes:
    values = {key: getattr(info, key) for key in ("name", "scope", *GUIDANCE, "examples", "sort_order")}
    lines = [f"{key}: {write_value(value)}" for key, value in {**values, "version": 1}.items() if value not in ("", ())]
    return "\n".join(["---", *lines, "---", ""]).encode()
