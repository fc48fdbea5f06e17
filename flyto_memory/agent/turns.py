"""Memory of the turns themselves: the last few in a buffer, or all of them in a store."""

from __future__ import annotations

import os
import re
from collections import deque
from datetime import UTC, datetime

from flyto_memory.agent.scrubber import scrubbed
from flyto_memory.core.authors import acting_as
from flyto_memory.core.changes import Add
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError, InvalidEntry, check_count
from flyto_memory.core.escaping import one_line
from flyto_memory.core.model import Turn
from flyto_memory.core.store import Store
from flyto_memory.stores.inner import inner

_KEY, _FORMAT = "turn_format", 1
_USER, _ASSISTANT = "## User\n", "\n## Assistant\n"


class TurnBuffer:
    """The last `size` turns, in this process only."""

    def __init__(self, size: int = 10) -> None:
        if type(size) is not int or size < 1:
            raise ConfigError("a buffer's size is a whole number from 1 up")
        self._turns: deque[Turn] = deque(maxlen=size)

    def remember(self, turn: Turn) -> None:
        self._turns.append(checked_turn(turn))

    def recall(self, query: str = "", *, limit: int | None = None) -> list[Turn]:
        """The newest turns, oldest first. The query is ignored; it lets this stand in for a `TurnMemory`."""
        turns = list(self._turns)
        return turns if limit is None else turns[max(len(turns) - _checked_limit(limit), 0) :]


class TurnMemory:
    """Keeps each turn as one memory of any store. Their type is private, so no shared remote gets them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mask = inner(store).mask

    def remember(self, turn: Turn) -> None:
        """Saves a turn without its recalled memory. Secrets are masked, since a refusal would lose the turn."""
        user, assistant = (self._mask(scrubbed(text)) for text in checked_turn(turn))
        # A backslash keeps a heading in the user's own text from reading as ours.
        quoted = re.sub(r"(?m)^(?=\\*## Assistant\r*$)", r"\\", user)
        entry = Entry(
            f"Turn {datetime.now(UTC):%Y-%m-%d %H%M%S} {os.urandom(4).hex()}",
            description=self._mask(one_line(user, 120)),
            type="user",
            content=_USER + quoted + _ASSISTANT + assistant,
            source="conversation",
            metadata={_KEY: _FORMAT},
        )
        with acting_as("conversation"):
            self._store.apply([Add(entry)])

    def recall(self, query: str = "", *, limit: int = 5) -> list[Turn]:
        """The turns that best match `query`, best first. With no query, the newest, oldest first."""
        count, searching = _checked_limit(limit), bool(query.strip())
        while True:
            # The store may hold other memories, and the protocol's search has no filter.
            count *= 4
            if searching:
                entries = [match.entry for match in self._store.search(query, limit=count)]
            else:
                entries = inner(self._store).newest(limit=count)
            turns = self._turns(entries, limit)
            if len(turns) == limit or len(entries) < count:
                return turns if searching else turns[::-1]

    def _turns(self, entries: list[Entry], limit: int) -> list[Turn]:
        turns = []
        for entry in [entry for entry in entries if _KEY in entry.metadata][:limit]:
            user, _, assistant = self._mask(entry.content).partition(_ASSISTANT)
            turns.append(Turn(re.sub(r"(?m)^\\(?=\\*## Assistant$)", "", user.removeprefix(_USER)), assistant))
        return turns


def checked_turn(turn: Turn) -> Turn:
    if not (isinstance(turn, tuple) and len(turn) == 2 and all(isinstance(text, str) for text in turn)):
        raise InvalidEntry("a turn is Turn(user, assistant), and both are text")
    return Turn(*turn)


def _checked_limit(limit: int) -> int:
    check_count("limit", limit)
    return limit
