"""The changes that `Store.apply` takes, and the receipt that it gives.

Each `name` is a path, a name or a file stem. Each `expect` is the revision that the memory must still have.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field

from flyto_memory.core.entry import Entry

ERASED = ""  # in a batch's list of moves, where an erased memory goes


@dataclass(frozen=True)
class Add:
    """A new memory. When its name or path is taken the batch fails, unless `replace` makes it an update."""

    entry: Entry
    _: KW_ONLY
    replace: bool = False


@dataclass(frozen=True)
class Update:
    """Changes an existing memory.

    With a `path`, the file becomes exactly this entry. Without one, the memory of this name gets the content, and
    keeps each header field that the entry leaves empty.
    """

    entry: Entry
    _: KW_ONLY
    expect: str | None = None


@dataclass(frozen=True)
class Rename:
    """Gives a memory the name `to` and a file to match, or the file `path`. Links to it follow."""

    name: str
    to: str
    _: KW_ONLY
    path: str | None = None
    expect: str | None = None


@dataclass(frozen=True)
class Supersede:
    """Archives a memory in favour of `by`: an entry to save, or the name of a live memory. Links move to it."""

    name: str
    by: Entry | str
    _: KW_ONLY
    reason: str | None = None
    expect: str | None = None


@dataclass(frozen=True)
class Archive:
    """Moves a memory to `.archive/`, where it is kept and synced but not recalled."""

    name: str
    _: KW_ONLY
    reason: str | None = None
    expect: str | None = None


@dataclass(frozen=True)
class Restore:
    """Brings an archived memory back."""

    name: str


@dataclass(frozen=True)
class Delete:
    """Erases a memory, live or archived, with its history. It cannot be undone."""

    name: str
    _: KW_ONLY
    expect: str | None = None


@dataclass(frozen=True)
class Put:
    """Not public: exact bytes for any stored file, or None to remove it. Undo, restore and sync are made of these.

    For MEMORY.md, `data` and `expect` are about the hand-written text alone. An `expect` of "" means no file.
    Bytes that are `known` were in this folder before, so a secret in them is not new; the caller's guards still run.
    """

    path: str
    data: bytes | None
    _: KW_ONLY
    expect: str | None = None
    mtime_ns: int | None = None
    mode: int | None = None
    guarded: bool = True
    known: bool = False
    erase: bool = False


Change = Add | Update | Rename | Supersede | Archive | Restore | Delete


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What a batch did.

    `entries` has the resulting memory of each change but a `Delete`. `batch` is the id for `undo`, and None when
    nothing changed or the store keeps no history. `replayed` is set when an idempotency key was already used.
    """

    entries: tuple[Entry, ...] = ()
    replaced: bool = False
    warnings: tuple[str, ...] = ()
    pushed: bool = False
    paths: tuple[str, ...] = ()
    batch: int | None = None
    replayed: bool = field(default=False, compare=False)

    @property
    def entry(self) -> Entry:
        """The first of `entries`: for `save`, the memory as it is now stored."""
        if not self.entries:
            raise AttributeError("this batch left no entry")
        return self.entries[0]
