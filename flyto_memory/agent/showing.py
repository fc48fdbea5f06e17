"""Tells whoever is watching which memories went into the text for a model. With nobody watching, nothing is kept."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from flyto_memory.core.entry import Match

PINNED = ("pinned",)  # the reasons of a memory that is given whatever the prompt


class Showing(NamedTuple):
    """A memory that a model was given. Of a `pointer` it got only the name and description."""

    match: Match
    pointer: bool = False


_watcher: ContextVar[list[Showing] | None] = ContextVar("flyto_memory_showings", default=None)


@contextmanager
def watching() -> Iterator[list[Showing]]:
    """A list that gains each memory which is laid out for a model inside the block."""
    showings: list[Showing] = []
    token = _watcher.set(showings)
    try:
        yield showings
    finally:
        _watcher.reset(token)


def note_shown(matches: Iterable[Match], *, pointers: bool = False) -> None:
    if (showings := _watcher.get()) is not None:
        showings += (Showing(match, pointers) for match in matches)
