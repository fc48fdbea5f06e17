"""Finds what changed in a folder since its bases, and what must be held back. It changes nothing."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from flyto_memory.core.entry import File
from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import MEMORY_MD, TYPES, fold
from flyto_memory.folder.scan import signature
from flyto_memory.sync.commits.objects import blob_id
from flyto_memory.sync.engine.state import State
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.privacy import PRIVATE, defined_type, live_path, private_name

# A second edit this soon could leave size and times as they are.
_RECENT_NS = 2 * 10**9


@dataclass
class Survey:
    """What a look at the folder found. `changed` has None for a file that is gone; `State` explains the rest."""

    allowed: list[str]
    private_types: list[str]
    private: dict[str, str]
    signatures: dict[str, int] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    changed: dict[str, File | None] = field(default_factory=dict)
    memory_md: bytes | None = None  # its hand-written text; None if it is held


def read_folder(local: LocalFolder, state: State) -> Survey:
    """Reads each file whose signature is new. Hold the store's lock, or half of a batch may be seen."""
    listed, held = local.list_files()
    types = _private_types(local, state, listed) if state.shared else []
    survey = Survey(sorted(local.allow), types, dict(state.private) if state.shared else {}, held=held)
    known = state.signatures
    doubtful = {path for path, mark in listed.items() if known.get(path) != mark}
    if (survey.allowed, types) != (state.allowed, state.private_types):
        doubtful.update(state.held.keys() & listed.keys())
    survey.held.update((path, why) for path, why in state.held.items() if path in listed and path not in doubtful)
    gone = state.bases.keys() - listed.keys() - {MEMORY_MD}
    spellings = set(map(fold, listed)) if gone else set()
    survey.signatures = listed
    now = time.time_ns()
    for path in sorted(doubtful | gone | {MEMORY_MD}):
        was_listed = listed.pop(path, None) is not None
        try:
            found = local.read(path)
        except FlytoMemoryError as error:
            survey.held[path] = str(error).removeprefix(f"{path} ")
            continue
        if path == MEMORY_MD:
            survey.memory_md = found[0] if found else b""
        elif found is None or (not was_listed and fold(path) in spellings and not _is_spelt_so(local, path)):
            if path in state.bases:
                survey.changed[path] = None
        else:
            data, status = found
            if min(abs(now - status.st_mtime_ns), abs(now - status.st_ctime_ns)) > _RECENT_NS:
                survey.signatures[path] = signature(status)
            if blob_id(data) != state.bases.get(path):
                survey.changed[path] = File(data, status.st_mtime_ns)
    return survey


def _private_types(local: LocalFolder, state: State, listed: Iterable[str]) -> list[str]:
    """The types to hold back. One that was ever private stays so until its file is edited on this machine."""
    kept = set(state.private_types)
    for path in (path for path in listed if state.joined and path.startswith(TYPES)):
        with contextlib.suppress(FlytoMemoryError):
            found = local.read(path)
            if found and blob_id(found[0]) != state.bases.get(path) and (info := defined_type(path, found[0])):
                kept.discard(info.name)
    return sorted(kept | local.private_types())


def _is_spelt_so(local: LocalFolder, path: str) -> bool:
    """Whether the file has exactly this letter case. Some file systems open it under any."""
    parts = path.split("/")
    return all(part in os.listdir(local.folder.join("/".join(parts[:depth]))) for depth, part in enumerate(parts))


def hold_back(local: LocalFolder, survey: Survey) -> None:
    """Moves the private files, and those with a secret, from `changed` to `held`. It needs no lock."""
    private_types = survey.private_types
    # A live memory is judged before its archived copies, which follow it.
    for path, file in sorted(survey.changed.items(), key=lambda item: item[0].startswith(".")):
        if file is None:
            continue
        name = private_name(path, file.data, private_types) if private_types else None
        if name is None and survey.held.get(live_path(path)) == PRIVATE:
            name = survey.private.get(live_path(path))
        if name is None:
            survey.private.pop(path, None)
        else:
            survey.private[path] = name
        if reason := PRIVATE if name else local.secret_in(path, file.data):
            survey.held[path] = reason
            del survey.changed[path]
