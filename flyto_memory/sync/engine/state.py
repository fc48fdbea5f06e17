"""What this machine remembers about syncing one folder with one remote."""

from __future__ import annotations

import contextlib
import json
import os
import time
from dataclasses import dataclass, field
from typing import Any

from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import SyncError
from flyto_memory.core.names import STATE
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.paths import Folder, flyto_home

_VERSION = 1


def _token() -> str:
    return os.urandom(8).hex()


@dataclass
class State:
    """One file, replaced whole, so that the head and the bases always agree."""

    machine: str = field(default_factory=_token)
    mark: str | None = None  # the folder's marker must hold this
    joined: bool = False  # whether `bases` can be trusted
    shared: bool = False
    head: str | None = None
    tip: str | None = None  # the remote's, as last seen; `head` descends from it
    applied: str | None = None  # a head that has nothing more to bring to the folder
    bases: dict[str, str] = field(default_factory=dict)  # the blob that each file on disk descends from
    signatures: dict[str, int] = field(default_factory=dict)  # of the files that equal their base, or are held
    page: str = ""  # the blob id of MEMORY.md's whole hand-written text, when its base was last set
    allowed: list[str] = field(default_factory=list)  # the secret findings and
    private_types: list[str] = field(default_factory=list)  # the types by which `held` was decided
    held: dict[str, str] = field(default_factory=dict)  # files that stay here, and why
    refused: dict[str, str] = field(default_factory=dict)  # files that stay on the remote, and why
    private: dict[str, str] = field(default_factory=dict)  # the name of each private memory, past ones too
    applying: dict[str, Any] | None = None  # the journal of an apply that may not have happened
    tombstones: list[str] = field(default_factory=list)  # those already carried out
    unsent: list[str] = field(default_factory=list)  # objects that the remote may lack
    unpushed: list[str] = field(default_factory=list)  # paths in which `head` differs from `tip`
    conflicts: dict[str, str] = field(default_factory=dict)  # the path of each open conflict, by id
    blocked: list[list[str]] = field(default_factory=list)  # the conflicts at which the fail policy stopped
    choices: dict[str, list[str]] = field(default_factory=dict)

    def forget_folder(self) -> None:
        """The next snapshot takes the folder for an old copy, and so removes nothing."""
        self.joined, self.applied, self.applying = False, None, None
        self.bases, self.signatures, self.held, self.tombstones = {}, {}, {}, []


class StateFiles:
    """The files that hold a `State`, and the marker that ties it to one copy of the folder."""

    def __init__(self, folder: Folder, remote: str) -> None:
        self.directory = flyto_home("sync", _digest(f"{folder.root}\0{remote}"))
        self._folder = folder
        self._last: dict[str, tuple[dict[str, Any], str]] = {}
        self._marker = f"{STATE}sync-{_digest(remote)}"
        self._state = os.path.join(self.directory, "state.json")
        self._status = os.path.join(self.directory, "status.json")

    def load(self) -> State:
        """A missing or damaged state is a new one: the folder joins again, and nothing is removed."""
        values = _read_json(self._state)
        if isinstance(version := values.pop("version", None), int) and version > _VERSION:
            raise SyncError(f"{self._state} has format {version}; upgrade flyto-memory to sync this folder")
        blank = State()
        known = {key: values[key] for key in vars(blank) if key in values}
        sound = all(
            isinstance(known[key], type(value))
            for key, value in vars(blank).items()
            if key in known and value is not None
        )
        return State(**known) if version == _VERSION and sound else blank

    def save(self, state: State, *, bases_moved: bool = False) -> None:
        """The marker changes with the bases, so that a folder put back from a backup is known for an old copy."""
        if bases_moved:
            mark = _token()
            # It holds both marks, since the process may die before the state does.
            replace_file(self._folder.join(self._folder.resolve(self._marker)), f"{state.mark} {mark}\n".encode())
            state.mark = mark
        fields = [f'"{key}":{self._encoded(key, value)}' for key, value in vars(state).items()]
        replace_file(self._state, f'{{"version":{_VERSION},{",".join(fields)}}}'.encode(), 0o600)

    def _encoded(self, key: str, value: Any) -> str:
        """One sync saves several times, and most saves leave these two large fields as they were."""
        if key not in ("bases", "signatures"):
            return json.dumps(value)
        if key not in self._last or self._last[key][0] != value:
            self._last[key] = (dict(value), json.dumps(value, separators=(",", ":")))
        return self._last[key][1]

    def marks(self) -> list[str] | None:
        file = self._folder.read(self._marker)
        return file.data.decode(errors="replace").split() if file else None

    def status(self) -> dict[str, Any]:
        """`time` is when a sync last succeeded, and `error` why the last one did not."""
        return _read_json(self._status)

    def note_outcome(self, error: str | None, *, keep_error: bool = False) -> None:
        status = {**self.status(), "version": _VERSION}
        if error is None:
            status["time"] = time.time()
        if not keep_error:
            status["error"] = error
        # Only `status` reads this, so it is not worth an fsync, or a failed sync.
        with contextlib.suppress(OSError):
            with open(self._status + ".tmp", "w", encoding="ascii") as file:
                json.dump(status, file)
            os.replace(self._status + ".tmp", self._status)


def _digest(text: str) -> str:
    return revision_of(text.encode(errors="surrogatepass"))[:16]


def _read_json(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            values = json.loads(file.read())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return values if isinstance(values, dict) else {}
