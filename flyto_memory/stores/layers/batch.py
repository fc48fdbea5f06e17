"""Applies a batch to the layers that it is for: all of it or none, and once for each key.

A batch for both the user's folder and the project's holds both locks. The user's part lands first, and the project's
commit is the moment at which the whole counts. Until then a note in the project's folder names the first part, so
that whoever finds the note after a crash takes that part back.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flyto_memory.core.changes import Change, Delete, Put, Receipt
from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, NotFound, ReadOnly, RevisionConflict
from flyto_memory.folder.atomic import replace_file
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.gate import action_of, apply_batch, check_replay, digest_of, rehearse
from flyto_memory.stores.layers.history import Part, holding, new_tie, revert
from flyto_memory.stores.layers.routes import Routes, Step
from flyto_memory.stores.layers.stack import Stack
from flyto_memory.stores.layers.store import SPANNING


def apply_layered(
    stack: Stack[BaseStore],
    changes: Sequence[Change | Put],
    *,
    key: str | None,
    action: str | None,
    moves: Sequence[tuple[str, str]],
) -> Receipt:
    # Where a change goes depends on what is stored, so a replay is known by the caller's batch, before any routing.
    digest = digest_of(changes, key)
    retried = False
    while not (receipt := _replay(stack, key, digest)):
        routes = None
        try:
            routes = Routes(stack, changes)
            receipt = _apply(stack, routes.steps, key, digest, action or action_of(changes), moves)
            return replace(receipt, warnings=(*receipt.warnings, *routes.warnings))
        except (NotFound, RevisionConflict):
            # Routing holds no lock. Another writer may have used this key, or made the same copy, meanwhile.
            if retried or not (_replay(stack, key, digest) or (routes and routes.warnings)):
                raise
            retried = True
    return receipt


def _apply(
    stack: Stack[BaseStore],
    steps: Sequence[Step],
    key: str | None,
    digest: str,
    action: str,
    moves: Sequence[tuple[str, str]],
) -> Receipt:
    parts: dict[str, list[Change | Put]] = {} if steps else {"project": []}
    for layer, change in steps:
        parts.setdefault(layer, []).append(change)
    stores = {layer: stack.layer(layer) for layer in parts}
    if len(parts) == 1:
        ((layer, store),) = stores.items()
        if store._settings.read_only:
            raise ReadOnly(f"the {layer} layer is read-only; nothing was changed")
        key = key and _key_in(stack, layer, key)
        receipt = apply_batch(store._backend, parts[layer], key=key, action=action, moves=moves, digest=digest)
        return store._after_write(receipt)

    order = "".join(layer[0] for layer, change in steps if not isinstance(change, Delete | Put))
    with holding(stores):
        receipts = _span(stack, parts, key, digest, action, order)
    return _joined({layer: stores[layer]._after_write(receipt) for layer, receipt in receipts.items()}, order)


def _span(
    stack: Stack[BaseStore],
    parts: Mapping[str, Sequence[Change | Put]],
    key: str | None,
    digest: str,
    action: str,
    order: str,
) -> dict[str, Receipt]:
    """`order` has the initial of the layer of each entry in the receipt."""
    project, user = stack.layer("project"), stack.layer("user")
    if any(isinstance(change, Delete) for change in parts["user"]):
        raise InvalidEntry("a delete from the user layer cannot be taken back, so it needs a batch of its own")
    _settle(project, user)
    if key and first_use(stack, key):
        raise RevisionConflict("this idempotency key was used meanwhile")
    rehearse(user._backend, parts["user"])
    rehearse(project._backend, parts["project"])
    tie = new_tie()
    action, key = f"{action} {tie}", key or tie

    def write(layer: str) -> Receipt:
        if layer == "user":
            return apply_batch(user._backend, parts[layer], key=tie, action=action)
        return apply_batch(project._backend, parts[layer], key=key, action=action, digest=f"{digest} {tie} {order}")

    if not (isinstance(project, FileStore) and isinstance(user, FileStore)):
        # A commit in memory cannot fail, so it goes last and nothing is ever taken back.
        return {layer: write(layer) for layer in sorted(parts, key=lambda name: not hasattr(stack.layer(name), "dir"))}
    replace_file(project._disk.folder.join(SPANNING), json.dumps({"version": 1, "tie": tie, "key": key}).encode())
    try:
        return {layer: write(layer) for layer in ("user", "project")}
    finally:
        # Whatever stops this leaves the note for the next reader.
        with contextlib.suppress(FlytoMemoryError, OSError):
            _settle(project, user)


def recover(stack: Stack[BaseStore]) -> None:
    """Waits for a writer that is between its two commits, or clears up after one that died there."""
    project = stack.layer("project")
    try:
        user = stack.layer("user")
        with holding({"project": project, "user": user}):
            _settle(project, user)
    except (FlytoMemoryError, OSError):
        project._backend.report("journal.pending", "warning", reason="an unfinished batch cannot be taken back now")


def _settle(project: BaseStore, user: BaseStore) -> None:
    """Takes back the user's part of a batch whose project part never landed. The caller holds both locks."""
    if not (isinstance(project, FileStore) and isinstance(user, FileStore)):
        return
    if (note := project._disk.read(SPANNING)) is None:
        return
    try:
        values = json.loads(note.data)
        first, last = user._disk.replay(values["tie"]), project._disk.replay(values["key"])
        if first and first[1].batch and not (last and values["tie"] in last[0]):
            revert([Part("user", user, first[1].batch)])
    except (ValueError, LookupError, TypeError, AttributeError, NotFound, RevisionConflict):
        # It has been taken back already, or changed since, and then the later change stands.
        project._disk.report("journal.dropped", reason="its first part is no longer as it was written")
    os.unlink(project._disk.folder.join(SPANNING))


def _key_in(stack: Stack[BaseStore], layer: str, key: str) -> str:
    """Every project shares the user's folder, and each may count its keys from one."""
    return key if layer == "project" else f"{getattr(stack.layer('project'), 'dir', '')}\0{key}"


def first_use(stack: Stack[BaseStore], key: str) -> tuple[str, Receipt] | None:
    """The digest of the batch that used this key, in whichever layers it landed, and its receipt."""
    layers = stack.present()

    def look(layer: str, key: str) -> tuple[str, Receipt] | None:
        if layer not in layers:
            return None
        backend = layers[layer]._backend
        return backend.consistently(lambda: backend.replay(key))

    found = look("project", key) or look("user", _key_in(stack, "user", key))
    if found is None:
        return None
    (digest, *spanned), receipt = found[0].split(" "), found[1]
    if spanned and (other := look("user", spanned[0])):
        receipt = _joined({"user": other[1], "project": receipt}, spanned[1])
    return digest, receipt


def _replay(stack: Stack[BaseStore], key: str | None, digest: str) -> Receipt | None:
    if key is None or (first := first_use(stack, key)) is None:
        return None
    check_replay(first[0], digest)
    return replace(first[1], replayed=True)


def _joined(receipts: Mapping[str, Receipt], order: str) -> Receipt:
    project, user = receipts["project"], receipts["user"]
    entries = {"p": iter(project.entries), "u": iter(user.entries)}
    return Receipt(
        entries=tuple(filter(None, (next(entries[initial], None) for initial in order))),
        replaced=project.replaced or user.replaced,
        warnings=(*project.warnings, *user.warnings),
        pushed=project.pushed or user.pushed,
        paths=(*project.paths, *user.paths),
        batch=project.batch,
    )
