"""What a built-in scorer or selector may ask of the store that is calling it.

It is a context variable, so the protocols stay small and a built-in one still has it inside a user's wrapper class.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.events import Reporter
from flyto_memory.core.secrets.scan import mask
from flyto_memory.recall.candidates import Inquiry


class Surroundings(NamedTuple):
    """The calling store's secret mask and reporter. `relevant` gives what passes its scorer and gate, best first."""

    mask: Callable[[str], str] = mask
    report: Reporter = Reporter()
    relevant: Callable[[], list[str]] | None = None


class PartFailed(FlytoMemoryError):
    """A scorer or selector could not do its work. The message holds no memory text, so it may be reported."""


_current: ContextVar[Surroundings] = ContextVar("flyto_memory.surroundings")


def surroundings() -> Surroundings:
    return _current.get(Surroundings())


@contextmanager
def surrounded_by(inquiry: Inquiry, relevant: Callable[[], list[str]] | None = None) -> Iterator[None]:
    token = _current.set(Surroundings(inquiry.mask, inquiry.report, relevant))
    try:
        yield
    finally:
        _current.reset(token)


def reason_of(error: BaseException) -> str:
    """The text to report for an error. Of a foreign one only the type, since its message may quote a memory."""
    return str(error) if isinstance(error, PartFailed) else type(error).__name__
