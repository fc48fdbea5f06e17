"""Who is behind a change. Code that writes for a model says so with `acting_as`; any other write is a person's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from flyto_memory.core.escaping import one_line

AGENT = "agent"  # for one that gave no name
_FIELD_CHARS = 120
# Not an argument of the write, since it must also pass through a program's own wrapper of a store.
_agent: ContextVar[str] = ContextVar("flyto_memory_agent", default="")


class Author(NamedTuple):
    """`person` is a git identity. A field is empty when it is not known, and `agent` for a person's own change."""

    person: str = ""
    machine: str = ""
    agent: str = ""

    def __str__(self) -> str:
        who = f"{self.agent} for {self.person}" if self.agent and self.person else self.agent or self.person
        return f"{who or 'somebody'} on {self.machine}" if self.machine else who


def author_from(values: object) -> Author | None:
    """The author in a stored list, which anybody may have written; None if it is no such list."""
    if not (isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)):
        return None
    return Author(*(one_line(value, _FIELD_CHARS) for value in values[:3]))


@contextmanager
def acting_as(agent: str) -> Iterator[None]:
    """The writes inside are this agent's. If an agent is acting already, its name stands."""
    token = _agent.set(_agent.get() or one_line(agent, _FIELD_CHARS) or AGENT)
    try:
        yield
    finally:
        _agent.reset(token)


def acting_agent() -> str:
    return _agent.get()
