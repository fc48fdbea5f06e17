"""Chooses the few small groups of similar memories that one tidy shows to a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from flyto_memory.core.entry import Entry
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.header_reader import is_kept_back
from flyto_memory.editor.capture.windows import WINDOW_CHARS
from flyto_memory.editor.models.shown import is_seen_whole
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner

MOST_GROUPS = 10
GROUP_SIZE = 8
_MOST_SEEDS = 200


def choose_groups(store: OwnStore, entries: Sequence[Entry], reviewed: Mapping[str, float]) -> list[list[Entry]]:
    """Groups of similar memories. Those not reviewed since they changed come first, so all get their turn."""

    def last_look(entry: Entry) -> float:
        moment = reviewed.get(entry.path or "", 0)
        return moment if entry.updated and moment >= entry.updated.timestamp() else 0

    # A merge across scopes could carry private text to a shared remote.
    scopes = {kind.name: kind.scope for kind in store.types.all()}
    free = {
        entry.path or "": (entry, scopes.get(entry.type or "", "team"))
        for entry in sorted(entries, key=last_look)
        if not (entry.pinned or entry.expires) and (entry.type is None or entry.type in scopes)
    }
    groups = (group for group in islice(_around_each(store, free), _MOST_SEEDS) if len(group) > 1)
    return list(islice(groups, MOST_GROUPS))


def _around_each(store: OwnStore, free: dict[str, tuple[Entry, str]]) -> Iterator[list[Entry]]:
    inside = inner(store)

    def can_merge(entry: Entry) -> bool:
        # A merge would carry the text of one that is kept back to a shared remote.
        file = inside.backend.read(entry.path or "")
        return is_seen_whole(entry, inside.mask) and not (file and is_kept_back(Document(file.data)))

    for path in list(free):
        if path not in free:
            continue
        seed, scope = free.pop(path)
        if not can_merge(seed):
            continue
        # Duplicates need not share a word, so the last few are shown together whatever a search says.
        peers = list(islice((other for other, (_, its) in free.items() if its == scope), GROUP_SIZE))
        if len(peers) == GROUP_SIZE:
            matches = store.search(f"{seed.name} {seed.description} {seed.content[:1000]}", limit=4 * GROUP_SIZE)
            peers = [match.entry.path or "" for match in matches]
        group, room = [seed], WINDOW_CHARS - len(seed.content)
        for other in peers:
            if len(group) < GROUP_SIZE and other in free:
                entry, its = free[other]
                if its == scope and len(entry.content) <= room and can_merge(entry):
                    group.append(free.pop(other)[0])
                    room -= len(entry.content)
        yield group
