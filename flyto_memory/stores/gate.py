"""The one gate that every write passes: plan, guards, MEMORY.md, atomic commit, event."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from datetime import datetime
from typing import NamedTuple

from flyto_memory.core.changes import Change, Put, Receipt
from flyto_memory.core.encoding import decode
from flyto_memory.core.entry import Entry, File, format_date, revision_of
from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, RevisionConflict
from flyto_memory.core.memory_md.block import compose, fits, hand_bytes
from flyto_memory.core.names import ARCHIVE, INDEX, is_memory
from flyto_memory.core.planning.planner import Plan, Rules
from flyto_memory.folder.journal import OutsideEdit
from flyto_memory.stores.backend import Backend
from flyto_memory.stores.memory_md import generated_lines
from flyto_memory.stores.types import registry_of

_ATTEMPTS = 3


class Commit(NamedTuple):
    """A planned batch. `writes` and `before` hold MEMORY.md whole, where `plan` holds its hand-written text."""

    plan: Plan
    writes: Mapping[str, File | None]
    before: Mapping[str, File | None]
    memories: Mapping[str, tuple[Entry, int] | None]  # each live path written, with its mtime, for the index
    receipt: Receipt
    action: str
    key: str | None
    digest: str


class _View:
    """A back end as the planner sees it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.exists = backend.exists
        self.page_problem: str | None = None
        try:
            self.page = backend.read(INDEX)
        except FlytoMemoryError as error:
            self.page, self.page_problem = None, f"{error}; it was not updated"
        hand = hand_bytes(self.page.data) if self.page else b""
        self._hand = self.page._replace(data=hand) if self.page and hand else None

    def read(self, path: str) -> File | None:
        return self._hand if path == INDEX else self._backend.read(path)

    def named(self, key: str) -> Iterable[tuple[str, str]]:
        return self._backend.query(lambda index: index.named(key))

    def linking_to(self, keys: Iterable[str]) -> Iterable[str]:
        return self._backend.query(lambda index: index.linking_to(keys))

    def archived(self) -> Iterable[str]:
        return self._backend.paths_under(ARCHIVE)


def apply_batch(
    backend: Backend,
    changes: Sequence[Change | Put],
    *,
    key: str | None = None,
    action: str | None = None,
    moves: Iterable[tuple[str, str]] = (),
    digest: str | None = None,
) -> Receipt:
    """`action` names the batch in the history. `moves` tells it which removals and additions are one memory.

    `digest` is kept with `key`, for a caller whose own batch was not these changes.
    """
    started = time.perf_counter()
    digest = digest or digest_of(changes, key)
    action = action or action_of(changes)
    attempts = _ATTEMPTS
    while True:
        try:
            with backend.writing():
                if key and (first := backend.replay(key)):
                    check_replay(first[0], digest)
                    return replace(first[1], replayed=True)
                commit = _prepare(backend, changes, action, key, digest)
                commit.plan.moves.extend(moves)
                receipt = backend.commit(commit)
            break
        except FlytoMemoryError as error:
            attempts -= 1
            if not (attempts and isinstance(error, OutsideEdit)):
                backend.report("batch.refused", action=action, changes=len(changes), reason=type(error).__name__)
                raise
    seconds = time.perf_counter() - started
    backend.report("batch.applied", action=action, batch=receipt.batch, paths=receipt.paths, seconds=seconds)
    return receipt


def rehearse(backend: Backend, changes: Sequence[Change | Put]) -> Plan:
    """Plans, or raises what `apply_batch` would, and writes nothing. The caller has refreshed the index."""
    return _prepare(backend, changes, "", None, "").plan


def digest_of(changes: Sequence[Change | Put], key: str | None) -> str:
    """What tells a replay of a batch from another batch with the same key."""
    if key is not None and not (isinstance(key, str) and key):
        raise InvalidEntry("an idempotency key is text, and not empty")
    try:
        return revision_of(ascii(_canonical(list(changes))).encode()) if key else ""
    except (RecursionError, ValueError):
        raise InvalidEntry("metadata is nested too deeply, or holds a number that is too long") from None


def _canonical(value: object) -> object:
    """Free of key order, time zones and defaults, so that a stored key replays after a class gains a field."""
    if is_dataclass(value):
        given = {f.name: item for f in fields(value) if (item := getattr(value, f.name)) not in (f.default, {})}
        return type(value).__name__, _canonical(given)
    if isinstance(value, Mapping):
        return {key: _canonical(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return format_date(value) if isinstance(value, datetime) else value


def check_replay(first_digest: str, digest: str) -> None:
    if first_digest != digest:
        raise RevisionConflict("this idempotency key was used for another batch; give each its own key")


def action_of(changes: Iterable[Change | Put]) -> str:
    return ", ".join(dict.fromkeys(map(_verb, changes)))


def _verb(change: object) -> str:
    return "save" if getattr(change, "replace", False) else type(change).__name__.lower()


def _prepare(backend: Backend, changes: Sequence[Change | Put], action: str, key: str | None, digest: str) -> Commit:
    settings, view = backend.settings, _View(backend)
    cite, project = settings.recall.cite, settings.project
    prepare = (lambda entry, old: cite(entry, old, project)) if cite and project else None
    now = settings.now().replace(microsecond=0)
    plan = Plan(view, Rules(now, registry_of(backend), settings.allow, settings.guards, prepare), changes)

    # Within a second and within a batch, the mtime is what says which memory is newest.
    moment = time.time_ns()
    writes: dict[str, File | None] = {}
    memories: dict[str, tuple[Entry, int] | None] = {}
    for number, (path, file) in enumerate(plan.writes.items()):
        if path != INDEX:
            mtime_ns = file.mtime_ns if file and file.mtime_ns is not None else moment + number
            writes[path] = file and file._replace(mtime_ns=mtime_ns)
            if is_memory(path):
                entry = plan.entry_at(path)
                memories[path] = (entry, mtime_ns) if entry else None
    before = {path: plan.before[path] for path in writes}

    warnings = list(plan.warnings)
    if view.page_problem:
        warnings.append(view.page_problem)
        plan.writes.pop(INDEX, None)
    else:
        hand_file = plan.writes.get(INDEX, view.read(INDEX))
        hand, old = hand_file.data if hand_file else b"", view.page.data if view.page else b""
        text = decode(hand)[0]
        lines, left_out = generated_lines(backend, text, memories)
        if (page := compose(hand, old, lines)) != old:
            writes[INDEX] = File(page, None, view.page.mode if view.page else None) if page else None
            before[INDEX] = view.page
        if left_out:
            warnings.append(f"{INDEX} is full and leaves out {left_out:,}; search and recall still cover every memory")
        elif not fits(text):
            warnings.append(f"{INDEX} is over 200 lines or 25,000 bytes, so a model sees only its start; shorten it")
    receipt = Receipt(
        entries=tuple(plan.entries), replaced=plan.replaced, warnings=tuple(warnings), paths=tuple(plan.writes)
    )
    return Commit(plan, writes, before, memories, receipt, action, key, digest)
