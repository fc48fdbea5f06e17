"""The `Store` protocol."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from flyto_memory.core.entry import Entry, Match
from flyto_memory.core.errors import NotFound

if TYPE_CHECKING:
    import builtins

    from flyto_memory.core.changes import Change, Receipt


@runtime_checkable
class Store(Protocol):
    """What every store offers. Subclass it to get `save` and `delete` for free."""

    def apply(self, changes: Iterable[Change], *, key: str | None = None) -> Receipt:
        """Makes all the changes or none. A second call with the same `key` returns the first receipt."""

    def get(self, name: str) -> Entry | None:
        """The live memory with this path, name or file stem."""

    def list(self) -> builtins.list[Entry]:
        """The live memories, newest first."""

    def search(self, query: str, *, limit: int = 10) -> builtins.list[Match]:
        """The best matches for any text, however weak."""

    def find_relevant(self, prompt: str, *, limit: int = 5) -> builtins.list[Match]:
        """The memories worth putting in front of a model for this prompt; often none."""

    def index_text(self) -> str:
        """The text of MEMORY.md, a short list of the memories, safe to put in a prompt."""

    def close(self) -> None:
        """Releases what the store holds open."""

    def save(self, entry: Entry, *, expect: str | None = None) -> Receipt:
        """Adds or updates a memory. With `expect`, only if it still has that revision."""
        from flyto_memory.core.changes import Add, Update

        return self.apply([Add(entry, replace=True) if expect is None else Update(entry, expect=expect)])

    def delete(self, name: str) -> bool:
        """Erases a memory and its history, and says whether there was one."""
        from flyto_memory.core.changes import Delete

        try:
            self.apply([Delete(name)])
        except NotFound:
            return False
        return True
