"""Applies a batch to the layers that it is for: all of it or none, and once for each key.

A batch for both the user's folder and the project's holds both locks. The user's part lands first, and the project's
commit is the moment at which the whole counts. Until then a note in the project's folder names the first part, so
that whoever finds the note after a crash takes that part back.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flyto_memory.core.changes import Change, Delete, Put, Receipt
from flyto_memory.core.errors import FlytoMemoryError, InvalidEntry, NotFound, RevisionConflict
from flyto_memory.folder.state import SPANNING, parse_json, write_json
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.file.undo import reversal
from flyto_memory.stores.gate import action_of, apply_batch, check_replay, digest_of
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.routes import Route, Routes
from flyto_memory.stores.layers.stack import Stack
from flyto_memory.stores.layers.together import Together


def apply_layered(stack: Stack[OwnStore], request: WriteRequest) -> Receipt:
    changes, key = request.changes, request.key
    # Where a change goes depends on what is stored, so a replay is known by the caller's batch, before any routing.
    digest = digest_of(changes, key)
    request = request._replace(action=request.action or action_of(changes), digest=digest)
    retried = False
    while not (receipt := _replay(stack, key, digest)):
        routes = None
        try:
            routes = Routes(stack, changes)
            receipt = _apply(stack, routes.routes, request)
            return replace(receipt, warnings=(*receipt.warnings, *routes.warnings))
        except (NotFound, RevisionConflict):
            # Routing holds no lock. Another writer may have used this key, or made the same copy, meanwhile.
            if retried or not (_replay(stack, key, digest) or (routes and routes.warnings)):
                raise
            retried = True
    return receipt


def _apply(stack: Stack[OwnStore], routes: Sequence[Route], request: WriteRequest) -> Receipt:
    parts: dict[str, list[Change | Put]] = {} if routes else {"project": []}
    for layer, change in routes:
        parts.setdefault(layer, []).append(change)
    if len(parts) == 1:
        ((layer, changes),) = parts.items()
        inside, key = inner(stack.layer(layer)), request.key and _key_in(stack, layer, request.key)
        inside.settings.check_writable(f"the {layer} layer")
        return inside.after_write(apply_batch(inside.backend, request._replace(changes=changes, key=key)))
    # The initial of the layer of each entry in the receipt.
    order = "".join(layer[0] for layer, change in routes if not isinstance(change, Delete | Put))
    with Together({layer: stack.layer(layer) for layer in parts}) as step:
        _span(stack, step, parts, request, order)
    return _joined(step.receipts, order)


def _span(
    stack: Stack[OwnStore], step: Together, parts: Mapping[str, list[Change | Put]], request: WriteRequest, order: str
) -> None:
    project, user = stack.layer("project"), stack.layer("user")
    if any(isinstance(change, Delete) for change in parts["user"]):
        raise InvalidEntry("a delete from the user layer cannot be taken back, so it needs a batch of its own")
    _settle(project, user)
    if request.key and first_use(stack, request.key):
        raise RevisionConflict("this idempotency key was used meanwhile")
    tie, key = step.tie, request.key or step.tie
    requests = {
        "user": WriteRequest(parts["user"], tie, request.action),
        "project": WriteRequest(parts["project"], key, request.action, digest=f"{request.digest} {tie} {order}"),
    }
    if not (isinstance(project, FileStore) and isinstance(user, FileStore)):
        # A commit in memory cannot fail, so it goes last and nothing is ever taken back.
        return step.write(dict(sorted(requests.items(), key=lambda item: not hasattr(stack.layer(item[0]), "dir"))))
    write_json(inner(project).folder.join(SPANNING), {"tie": tie, "key": key})
    try:
        return step.write(requests)
    finally:
        # Whatever stops this leaves the note for the next reader.
        with contextlib.suppress(FlytoMemoryError, OSError):
            _settle(project, user)


def recover(stack: Stack[OwnStore]) -> None:
    """Waits for a writer that is between its two commits, or clears up after one that died there."""
    project = stack.layer("project")
    try:
        user = stack.layer("user")
        with Together({"project": project, "user": user}):
            _settle(project, user)
    except (FlytoMemoryError, OSError):
        inner(project).backend.report(
            "journal.pending", "warning", reason="an unfinished batch cannot be taken back now"
        )


def _settle(project: OwnStore, user: OwnStore) -> None:
    """Takes back the user's part of a batch whose project part never landed. The caller holds both locks."""
    if not (isinstance(project, FileStore) and isinstance(user, FileStore)):
        return
    if (note := inner(project).disk.read(SPANNING)) is None:
        return
    values = parse_json(note.data)
    try:
        first, last = inner(user).disk.replay(values["tie"]), inner(project).disk.replay(values["key"])
        if first and first[1].batch and not (last and values["tie"] in last[0]):
            apply_batch(inner(user).disk, reversal(inner(user).disk, first[1].batch, guarded=False)[1])
    except (LookupError, TypeError, AttributeError, NotFound, RevisionConflict):
        # It has been taken back already, or changed since, and then the later change stands.
        inner(project).disk.report("journal.dropped", reason="its first part is no longer as it was written")
    os.unlink(inner(project).disk.folder.join(SPANNING))


def _key_in(stack: Stack[OwnStore], layer: str, key: str) -> str:
    """The key to store in a layer. All projects share the user's folder, so there it includes the project's path."""
    return key if layer == "project" else f"{getattr(stack.layer('project'), 'dir', '')}\0{key}"


def first_use(stack: Stack[OwnStore], key: str) -> tuple[str, Receipt] | None:
    """The digest of the batch that used this key, in whichever layers it landed, and its receipt."""
    layers = stack.present()

    def look(layer: str, key: str) -> tuple[str, Receipt] | None:
        if layer not in layers:
            return None
        backend = inner(layers[layer]).backend
        return backend.consistently(lambda: backend.replay(key))

    found = look("project", key) or look("user", _key_in(stack, "user", key))
    if found is None:
        return None
    (digest, *spanned), receipt = found[0].split(" "), found[1]
    if spanned and (other := look("user", spanned[0])):
        receipt = _joined({"user": other[1], "project": receipt}, spanned[1])
    return digest, receipt


def _replay(stack: Stack[OwnStore], key: str | None, digest: str) -> Receipt | None:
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
