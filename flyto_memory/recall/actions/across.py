"""Ranks the memories for an action across layers, and loads them from their files."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.recall.actions.action import Action
from flyto_memory.recall.actions.lookup import Found, look_up
from flyto_memory.recall.source import Source, hidden_names

_ATTEMPTS = 3


def checked_action(command: object, path: object, output: object, root: str | None) -> Action:
    """The action that a caller describes. Raises InvalidEntry for arguments of the wrong kind."""
    path = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not (isinstance(command, str | None) and isinstance(path, str | None) and isinstance(output, str | None)):
        raise InvalidEntry("an action's command, path and output are each text, or None")
    return Action(command or "", [path] if path else [], output or "", root=root)


def find_across(
    sources: Sequence[Source], action: Action, limit: int, exclude: Collection[str], now: float
) -> list[tuple[int, Entry, Found]]:
    """The best `limit` memories, each with the position of its layer. The caller has refreshed the indexes."""
    for _ in range(_ATTEMPTS):
        ranked: list[tuple[int, Found]] = []
        for at, source in enumerate(sources):
            found = source.query(lambda index: look_up(index.db, action, now))
            hidden = hidden_names(sources[:at], [each.name for each in found], now)
            ranked += [(at, each) for each in found if each.name not in hidden]
        ranked = [(at, each) for at, each in ranked if each.path not in exclude and each.revision not in exclude]
        ranked.sort(key=lambda item: (-item[1].score, item[0], -(item[1].updated or 0), item[1].path))
        loaded = [(at, sources[at].load([each.path]).get(each.path), each) for at, each in ranked[:limit]]
        current = [(at, entry, each) for at, entry, each in loaded if entry and entry.revision == each.revision]
        # Loading a file that has changed also indexes it, ready for the next attempt.
        if len(current) == len(loaded):
            break
    return current
