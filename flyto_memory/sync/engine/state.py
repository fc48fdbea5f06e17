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
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.paths import Folder, flyto_home
from flyto_memory.folder.state import SYNC_MARKER, read_json, write_json

_VERSION = 1
_STORED_AS = {"memory_md": "page"}  # the keys in state.json that differ from their field's name


def _token() -> str:
    return os.urandom(8).hex()


@dataclass
class State:
    """What the last sync knew. It is saved as one file, so that the head and the bases always agree."""

    machine: str = field(default_factory=_token)
    mark: str | None = None  # the folder's marker must hold this
    joined: bool = False  # whether `bases` can be trusted
    shared: bool = False
    head: str | None = None
    tip: str | None = None  # the remote's, as last seen; `head` descends from it
    applied: str | None = None  # a head that has nothing more to bring to the folder
    bases: dict[str, str] = field(default_factory=dict)  # the blob that each file on disk descends from
    signatures: dict[str, int] = field(default_factory=dict)  # of the files that equal their base, or are held
    memory_md: str = ""  # the blob id of MEMORY.md's whole hand-written text, when its base was last set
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
        """Makes the next snapshot treat the folder as an old copy, whose missing files are not removals."""
        self.joined, self.applied, self.applying = False, None, None
        self.bases, self.signatures, self.held, self.tombstones = {}, {}, {}, []


class StateFiles:
    """The files that hold a `State`, and the marker that ties it to one copy of the folder."""

    def __init__(self, folder: Folder, remote: str) -> None:
        self.directory = flyto_home("sync", _digest(f"{folder.root}\0{remote}"))
        self._folder = folder
        self._last: dict[str, tuple[dict[str, Any], str]] = {}
        self._marker = SYNC_MARKER + _digest(remote)
        self._state = os.path.join(self.directory, "state.json")
        self._status = os.path.join(self.directory, "status.json")

    def load(self) -> State:
        """Reads the state. If it is missing or damaged, the folder joins again, and nothing is removed."""
        values = read_json(self._state, strict=True)
        if isinstance(version := values.pop("version", None), int) and version > _VERSION:
            raise SyncError(f"{self._state} has format {version}; upgrade flyto-memory to sync this folder")
        blank = State()
        known = {key: values[stored] for key in vars(blank) if (stored := _STORED_AS.get(key, key)) in values}
        sound = all(
            isinstance(known[key], type(value))
            for key, value in vars(blank).items()
            if key in known and value is not None
        )
        return State(**known) if version == _VERSION and sound else blank

    def save(self, state: State, *, bases_moved: bool = False) -> None:
        """Writes the state. `bases_moved` also renews the folder's marker, which exposes a copy from a backup."""
        if bases_moved:
            mark = _token()
            # It holds both marks, since the process may die before the state does.
            replace_file(self._folder.join(self._folder.resolve(self._marker)), f"{state.mark} {mark}\n".encode())
            state.mark = mark
        fields = [f'"{_STORED_AS.get(key, key)}":{self._encoded(key, value)}' for key, value in vars(state).items()]
        replace_file(self._state, f'{{"version":{_VERSION},{",".join(fields)}}}'.encode(), 0o600)

    def _encoded(self, key: str, value: Any) -> str:
        """One field as JSON. The two large ones are cached, since most saves of a sync leave them unchanged."""
        if key not in ("bases", "signatures"):
            return json.dumps(value)
        if key not in self._last or self._last[key][0] != value:
            self._last[key] = (dict(value), json.dumps(value, separators=(",", ":")))
        return self._last[key][1]

    def marks(self) -> list[str] | None:
        file = self._folder.read(self._marker)
        return file.data.decode(errors="replace").split() if file else None

    def status(self) -> dict[str, Any]:
        """The last outcome: `time` is when a sync last succeeded, and `error` why the latest one failed."""
        return read_json(self._status, strict=True)

    def note_outcome(self, error: str | None, *, keep_error: bool = False) -> None:
        status = self.status()
        if error is None:
            status["time"] = time.time()
        if not keep_error:
            status["error"] = error
        # Only `status` reads this, so it is not worth an fsync, or a failed sync.
        with contextlib.suppress(OSError):
            write_json(self._status, status, durable=False)


def _digest(text: str) -> str:
    return revision_of(text.encode(errors="surrogatepass"))[:16]
