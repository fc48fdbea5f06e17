"""What a built-in scorer or selector may ask of the store that is calling it.

It is a context variable, so the protocols stay small and a part still has it when the caller's own class wraps it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.events import Reporter
from flyto_memory.core.secrets.scan import mask


class Surroundings(NamedTuple):
    """`relevant` gives the identifiers that pass the store's scorer and gate, best first."""

    mask: Callable[[str], str] = mask
    report: Reporter = Reporter()
    relevant: Callable[[], list[str]] | None = None


class PartFailed(FlytoMemoryError):
    """A scorer or selector could not do its work. The message holds no memory text, so it may be reported."""


_current: ContextVar[Surroundings] = ContextVar("flyto_memory.surroundings")


def surroundings() -> Surroundings:
    return _current.get(Surroundings())


@contextmanager
def surrounded_by(value: Surroundings) -> Iterator[None]:
    token = _current.set(value)
    try:
        yield
    finally:
        _current.reset(token)


def reason_of(error: BaseException) -> str:
    """Another's message may quote the query or a memory, so only its type is told."""
    return str(error) if isinstance(error, PartFailed) else type(error).__name__
