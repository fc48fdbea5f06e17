"""What the merge engine needs of a remote: objects that never change, and one tip that moves by compare-and-swap.

The engine writes every object itself, in git's format but without git, so a remote only carries bytes. An object is
`b"<kind> <size>\\0" + data`, and its id is the SHA-1 of that in hex. A tip is the id of a commit.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from flyto_memory.core.authors import Author
from flyto_memory.core.errors import SyncError

AUTHOR = "Flyto Agent <agent@flyto.local>"


class Remote(Protocol):
    """A connection for one sync, used by one thread. Each failure is a `SyncError` that names cause and next step."""

    remote_reads: bool
    """Whether `load` uses the network. If so, the engine keeps what it loads, and asks for each object once."""

    def fetch(self) -> str | None:
        """The tip; None when nothing has been pushed."""

    def load(self, ids: Sequence[str]) -> Iterable[tuple[str, bytes]]:
        """The id and bytes of these objects, in any order, leaving out those that do not exist."""

    def push(self, head: str, objects: Iterator[tuple[str, bytes]], meanwhile: Callable[[], None]) -> bool:
        """Stores `objects`, then moves the tip to `head` if it is still what `fetch` last gave. False if it is not.

        After a lost race the engine fetches, merges and calls again, and `objects` repeats those of the last call.
        `meanwhile` is work on this machine, which a remote may call while it would only be waiting.
        """

    def replace(self, head: str, objects: Iterator[tuple[str, bytes]]) -> bool:
        """Like `push`, for a purge: `head` does not descend from the tip, and `objects` has all that it needs."""

    def sweep(self, replaced: Callable[[str], bool]) -> list[str]:
        """Removes the `replaced` objects, and what only they hold. Returns the places that may still keep them."""

    def keep_only(self, ids: Collection[str]) -> None:
        """Drops what this machine keeps for `load`, but for these objects, the tip last fetched, and their history."""

    def close(self) -> None: ...


class Target(NamedTuple):
    """What a `RemoteAdapter` tells the engine about its remote. `seconds` is the deadline for one sync."""

    name: str
    author: str
    shared: bool
    seconds: float
    connect: Callable[[str, Deadline], Remote]
    check_folder: Callable[[str, Deadline], None]
    signer: Callable[[str], Author] | None = None  # says who syncs a folder, in place of this machine's own git


class Deadline:
    """The time that one whole sync may spend waiting."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work on this machine: the first snapshot of a large folder is not the remote's delay."""
        left = self.left
        try:
            yield
        finally:
            self._end = time.monotonic() + left

    def missed(self, remote: str) -> SyncError:
        return SyncError(f"{remote} did not answer within {self.seconds:g} s; retry later, or set a longer deadline")


def without_credentials(text: str) -> str:
    """`text` with the login and query of each URL in it removed. An ssh user name is no secret, and stays."""
    text = re.sub(r"(?<!ssh)://[^/\s]*@|://[^/\s:]*:[^\s]*@", "://", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)
