"""Builds a store's MEMORY.md, and the copy of it for a model, from the search index."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from flyto_memory.core.encoding import decode
from flyto_memory.core.entry import Entry, is_expired
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.escaping import as_data
from flyto_memory.core.markdown.links import find_links
from flyto_memory.core.memory_md.block import WHOLE, Room, Row, block_lines, cut, hand_text
from flyto_memory.core.memory_md.hand_lines import take_lines
from flyto_memory.core.names import MEMORY_MD, MEMORY_MD_LINES, fold, lookup_keys
from flyto_memory.folder.scan import short_mtime
from flyto_memory.recall.search_index import SearchIndex
from flyto_memory.stores.backend import Backend

_COLUMNS = ", ".join(Row._fields).replace("mtime_ns", "mtime")


def generated_lines(
    backend: Backend,
    hand: str,
    pending: Mapping[str, tuple[Entry, int] | None],
    suffix: Callable[[Row], str] | None = None,
    room: Room = WHOLE,
) -> tuple[list[str], int]:
    """The block's lines once the `pending` writes have landed, and the count of memories that did not fit."""
    now = backend.settings.now()
    targets = {fold(link.target) for link in find_links(hand)}

    def unlisted(index: SearchIndex) -> tuple[list[Row], int]:
        hidden = {path for key in targets for _, path in index.named(key)}.union(pending)
        live = sum(expires is None or expires > now.timestamp() for (expires,) in index.rows("expires", hidden))
        newest = map(Row._make, index.newest(_COLUMNS, now.timestamp(), MEMORY_MD_LINES + live, pinned_first=True))
        return [row for row in newest if row.path not in hidden], index.count_live(now.timestamp()) - live

    rows, total = backend.query(unlisted)
    for path, item in pending.items():
        if item and not is_expired(entry := item[0], now) and targets.isdisjoint(lookup_keys(entry.name, path)):
            updated = (entry.updated or now).timestamp()
            rows.append(
                Row(entry.pinned, updated, short_mtime(item[1]), path, entry.name, entry.description, entry.type)
            )
            total += 1
    return block_lines(hand, sorted(rows, reverse=True), total, backend.settings.mask, suffix, room)


def text_for_model(backend: Backend, *, hidden: Collection[str] = (), room: Room = WHOLE, fresh: bool = False) -> str:
    """MEMORY.md with its block made anew, its secrets masked, and no line for the memories at the `hidden` paths.

    With `fresh`, the caller has just brought the index up to date.
    """

    def read() -> str:
        if not fresh:
            backend.refresh()
        return _text(backend, hidden, room)

    return backend.consistently(read)


def _text(backend: Backend, hidden: Collection[str], room: Room) -> str:
    settings = backend.settings
    try:
        file = backend.read(MEMORY_MD)
    except FlytoMemoryError:
        file = None
    hand = as_data(settings.mask(hand_text(decode(file.data)[0]))) if file else ""
    if hand and not hand.endswith("\n"):
        hand += "\n"
    if hidden:
        hand = take_lines(hand, lambda link: link.target in hidden)[0]
    age, now = settings.recall.age_suffix, settings.now()

    def suffix(row: Row) -> str:
        return age(row.type, row.updated, now) if age else ""

    def with_age(line: str) -> str:
        keys = {fold(link.target) for link in find_links(line)}
        if not (age and keys):
            return line
        rows = backend.query(
            lambda index: index.rows("type, updated", {path for key in keys for _, path in index.named(key)})
        )
        return line + age(rows[0][0], rows[0][1], now) if len(rows) == 1 else line

    hand = "\n".join(with_age(line) if at < MEMORY_MD_LINES else line for at, line in enumerate(hand.split("\n")))
    lines, _ = generated_lines(backend, hand, dict.fromkeys(hidden), suffix, room)
    return cut(hand + "".join(line + "\n" for line in lines), room)
