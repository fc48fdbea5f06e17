"""`CheckpointStore`: the latest state of each run, replaced by compare-and-swap."""

from __future__ import annotations

import hashlib
import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from flyto_memory.core.errors import InvalidEntry, RevisionConflict, StorageError
from flyto_memory.core.threads import in_thread
from flyto_memory.folder import lock
from flyto_memory.folder.atomic import replace_file, storage_errors
from flyto_memory.folder.paths import Folder, make_folders, sync_folder
from flyto_memory.runs.strict_json import to_json

_VERSION = 1
_RUN_CHARS = 1000
_LOCK_SECONDS = 30.0
_FILE_NAME = r"run-[a-z0-9-]*-[0-9a-f]{32}\.json"


@dataclass(frozen=True)
class Checkpoint:
    """A run's state at one revision. A run that was never saved has revision 0 and a state of None."""

    run: str
    revision: int
    state: Any


class _Files:
    def __init__(self, dir: str | os.PathLike[str]) -> None:
        self._dir = Path(Folder(dir).root)
        self._reporting = partial(storage_errors, f"use {self._dir}", "no checkpoint was lost")

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        with self._reporting():
            make_folders(str(self._dir), 0o700)
            # A lock file can never be removed safely, so runs share 16 of them instead of leaving one each.
            with lock.exclusive(str(self._dir / f".lock-{Path(name).stem[-1]}"), _LOCK_SECONDS):
                yield

    def read(self, name: str) -> bytes | None:
        with self._reporting():
            try:
                return (self._dir / name).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, name: str, data: bytes | None) -> None:
        if data is None:
            (self._dir / name).unlink()
            sync_folder(str(self._dir))
        else:
            replace_file(str(self._dir / name), data, 0o600)

    def names(self) -> list[str]:
        with self._reporting():
            names = os.listdir(self._dir) if self._dir.exists() else []
        return [name for name in names if re.fullmatch(_FILE_NAME, name)]

    def where(self, name: str) -> str:
        return str(self._dir / name)


class _Memory:
    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._files: dict[str, bytes] = {}

    def locked(self, name: str) -> AbstractContextManager[object]:
        return self._mutex

    def read(self, name: str) -> bytes | None:
        return self._files.get(name)

    def write(self, name: str, data: bytes | None) -> None:
        if data is None:
            del self._files[name]
        else:
            self._files[name] = data

    def names(self) -> list[str]:
        return list(self._files)

    def where(self, name: str) -> str:
        return name


class CheckpointStore:
    """One JSON file for each run in `dir`. Safe across threads and processes; never recalled or synced."""

    def __init__(self, dir: str | os.PathLike[str]) -> None:
        self._place: _Files | _Memory = _Files(dir)

    @classmethod
    def in_memory(cls) -> Self:
        """Follows the same rules, touches no disk, and forgets everything with the process."""
        store = cls.__new__(cls)
        store._place = _Memory()  # noqa: SLF001 - a second constructor of this same class
        return store

    def load(self, run: str) -> Checkpoint:
        """The run's latest checkpoint. Its state is the caller's own copy."""
        return self._read(_file_name(run)) or Checkpoint(run, 0, None)

    def save(self, run: str, state: Any, *, expect: int) -> Checkpoint:
        """Stores any JSON value as the next revision. Raises `RevisionConflict` unless the run is at `expect`."""
        name, revision = _file_name(run), _checked(expect) + 1
        data = to_json({"version": _VERSION, "run": run, "revision": revision, "state": state}, "the state") + b"\n"
        with self._place.locked(name):
            _compare(self.load(run), expect)
            self._place.write(name, data)
        return self._parse(name, data)

    def delete(self, run: str, *, expect: int | None = None) -> bool:
        """Returns the run to revision 0, and says whether it had a checkpoint."""
        name = _file_name(run)
        with self._place.locked(name):
            if expect is not None:
                _compare(self.load(run), _checked(expect))
            if self._place.read(name) is None:
                return False
            self._place.write(name, None)
        return True

    def runs(self) -> list[str]:
        """The runs that have a checkpoint, sorted."""
        return sorted(found.run for found in map(self._read, self._place.names()) if found)

    aload = in_thread(load)
    asave = in_thread(save)
    adelete = in_thread(delete)
    aruns = in_thread(runs)

    def _read(self, name: str) -> Checkpoint | None:
        data = self._place.read(name)
        return None if data is None else self._parse(name, data)

    def _parse(self, name: str, data: bytes) -> Checkpoint:
        """Reads a checkpoint. A damaged one raises: taken for revision 0, it would restart the run and be lost."""
        where = self._place.where(name)
        try:
            values = json.loads(data)
            if values["version"] > _VERSION:
                raise StorageError(f"{where} was written by a newer flyto-memory; upgrade to resume that run")
            if _file_name(values["run"]) == name and _checked(values["revision"]):
                return Checkpoint(values["run"], values["revision"], values["state"])
        except (ValueError, LookupError, TypeError, RecursionError, InvalidEntry):
            pass
        raise StorageError(f"{where} is damaged; repair it, or delete the run to start it again")


def _file_name(run: str) -> str:
    """A run's file name. The hash keeps runs apart on every file system; the rest is for people."""
    if not isinstance(run, str) or not 0 < len(run) <= _RUN_CHARS:
        raise InvalidEntry(f"a run's id is text of 1 to {_RUN_CHARS:,} characters")
    digest = hashlib.sha256(run.encode(errors="surrogatepass")).hexdigest()[:32]
    return f"run-{re.sub(r'[^a-z0-9]+', '-', run.lower())[:40]}-{digest}.json"


def _checked(revision: int) -> int:
    if type(revision) is not int or revision < 0:
        raise InvalidEntry("expect is the revision that you loaded: a whole number, and 0 for a new run")
    return revision


def _compare(current: Checkpoint, expect: int) -> None:
    if current.revision != expect:
        raise RevisionConflict(
            f"run {current.run!r} is at revision {current.revision}, not {expect}; load it again and retry"
        )
