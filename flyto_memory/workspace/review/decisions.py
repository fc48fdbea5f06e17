"""What waits for a person in every layer, and their decisions on it. Nothing here may be offered to a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from flyto_memory.core.errors import AmbiguousName, FlytoMemoryError, NotFound
from flyto_memory.core.escaping import one_line
from flyto_memory.core.guards import guard_secrets
from flyto_memory.core.names import fold, lookup_keys
from flyto_memory.folder.state import REVIEW, key_of
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.sync.privacy import PRIVATE
from flyto_memory.sync.proposals import Desk, desk
from flyto_memory.sync.review.book import Book
from flyto_memory.workspace.remotes import is_s3
from flyto_memory.workspace.review import unreviewed
from flyto_memory.workspace.review.changes import CHANGE, PROPOSAL, Waiting
from flyto_memory.workspace.review.proposals import Sent, engine_of, known_proposals, mark_told, read_proposals
from flyto_memory.workspace.sync import driver_of, sync_layer, synced_layers
from flyto_memory.workspace.workspace import Workspace

# A remote that is down must not keep a person from this machine's own list for long.
_SECONDS = 10.0


class Listing(NamedTuple):
    """`sent` has this machine's own proposals, and `warnings` says which remotes could not be asked."""

    waiting: list[Waiting]
    sent: list[Sent]
    warnings: list[str]


class Decided(NamedTuple):
    """What was `done`. `errors` has what a remote refused, each with its next step."""

    done: list[Waiting]
    notes: list[str]
    errors: list[str]


def listing(workspace: Workspace, layer: str | None = None, *, online: bool = True) -> Listing:
    """What waits, nearest layer first. If `online` it pulls, since only a sync knows all that must wait."""
    found, synced = Listing([], [], []), synced_layers(workspace)
    for name, store in workspace.layers(layer).items():
        incoming: list[Waiting] = []
        if name in synced:
            table, sent = driver_of(store).table, known_proposals(name, store)
            try:
                if online and table.get("pull") != "never":
                    sync_layer(store, push=False, deadline=_SECONDS)
                if online and not is_s3(table["url"]):
                    incoming, sent = read_proposals(name, store, _SECONDS)
            except FlytoMemoryError as error:
                found.warnings.append(f"the {name} layer's list may be incomplete: {error}")
            found.sent.extend(sent)
        found.waiting.extend([*unreviewed.changes_in(name, store), *incoming])
    return found


def _keys(item: Waiting) -> list[str]:
    return [key_of(each) for each in ([item.branch] if item.kind == PROPOSAL else item.paths)]


def mark_shown(workspace: Workspace, found: Listing, layer: str | None = None) -> None:
    """Notes that a person has seen this list, so that a later approval by name covers this text and no other."""
    for name, store in workspace.layers(layer).items():
        inside = inner(store)
        shown = {key: item.id for item in found.waiting if item.layer == name for key in _keys(item)}
        if not inside.read_only and shown != Book(inside.folder).shown:
            with inside.disk.locked():
                book = Book(inside.folder)
                book.shown.clear()
                book.shown.update(shown)
                book.commit()
    mark_told(workspace, found.sent)


def choose(workspace: Workspace, waiting: Sequence[Waiting], names: Sequence[str]) -> list[Waiting]:
    """The ones that these names, paths, branches or ids mean. Raises unless each means exactly one."""
    chosen: dict[str, Waiting] = {}
    for name in names:
        found = [item for item in waiting if name in (item.id, item.branch or item.id, item.name)]
        found = found or [item for item in waiting if fold(name) in _lookup_keys(item)]
        if len(found) > 1:
            options = ", ".join(f"{item.id} ({item.kind} in the {item.layer} layer)" for item in found)
            raise AmbiguousName(f'"{name}" fits {options}; give one of these ids', candidates=[i.id for i in found])
        if not found:
            others = ", ".join(f'"{item.name}"' for item in waiting[:5]) + (" and more" if len(waiting) > 5 else "")
            hint = f"flyto-memory review shows what does: {others}" if waiting else "nor does anything else"
            raise NotFound(f'"{inner(workspace.own).mask(name)}" does not wait for review, so nothing changed; {hint}')
        chosen[found[0].id] = found[0]
    return list(chosen.values())


def _lookup_keys(item: Waiting) -> set[str]:
    keys = {key for file in item.files for name, path in file.names for key in lookup_keys(name, path)}
    return keys | ({fold(item.branch.rpartition("/")[2])} if item.branch else set())


def never_shown(workspace: Workspace, items: Sequence[Waiting]) -> list[Waiting]:
    """The ones that were not on the last list that a person saw."""
    shown = {name: Book(inner(store).folder).shown for name, store in workspace.layers().items()}
    return [item for item in items if item.id not in map(shown[item.layer].get, _keys(item))]


def as_shown(workspace: Workspace, items: Sequence[Waiting], *, everything: bool) -> list[Waiting]:
    """The ones that a person means to approve. Raises if one is no longer the text that `review` last showed.

    After a list was shown, `everything` means all that was on it, and not what has come since.
    """
    shown = {name: Book(inner(store).folder).shown for name, store in workspace.layers().items()}
    seen = [(item, {str(shown[item.layer].get(key, "")) for key in _keys(item)} - {""}) for item in items]
    for item, ids in seen:
        if ids - {item.id}:
            raise unreviewed.changed_since(item)
    if not (everything and any(shown[name] for name in shown)):
        return list(items)
    if items and not any(ids for _, ids in seen):
        raise NotFound("what waits now is not what was last shown, so nothing changed; run flyto-memory review")
    return [item for item, ids in seen if ids]


def _by_layer(workspace: Workspace, items: Sequence[Waiting], kind: str) -> Iterator[tuple[FileStore, list[Waiting]]]:
    for layer in dict.fromkeys(item.layer for item in items if item.kind == kind):
        yield workspace.layer(layer), [item for item in items if (item.layer, item.kind) == (layer, kind)]


def _check(workspace: Workspace, items: Sequence[Waiting]) -> None:
    """Raises before any layer is changed, for what would stop one of them."""
    for store, changes in _by_layer(workspace, items, CHANGE):
        unreviewed.items_as_shown(Book(inner(store).folder), changes)


def approve(workspace: Workspace, items: Sequence[Waiting]) -> Decided:
    """Approves changes and accepts proposals, exactly as they are in `items`, then syncs their layers."""
    _check(workspace, items)
    decided = Decided([], [], [])
    for store, changes in _by_layer(workspace, items, CHANGE):
        unreviewed.approve_changes(store, changes)
        decided.done.extend(changes)
    _decide_proposals(workspace, items, decided, lambda at, item: at.accept(item.branch, item.head))
    for layer, store in synced_layers(workspace).items():
        done = [item for item in decided.done if item.layer == layer and (item.held or item.branch)]
        if not done:
            continue
        try:
            result = sync_layer(store, push=any(item.held for item in done))
        except FlytoMemoryError as error:
            decided.notes.append(f"the approval stands, and the next sync carries it out; this one failed: {error}")
            continue
        held = ((path, result.reasons.get(path, PRIVATE)) for item in done for path in item.paths)
        decided.notes.extend(f"{path} still stays here: {why}" for path, why in held if why != PRIVATE)
        decided.notes.extend(f"{path} has a conflict; see flyto-memory sync conflicts" for path in result.conflicts)
    return decided


def reject(workspace: Workspace, items: Sequence[Waiting], *, reason: str = "") -> Decided:
    """Puts back what was there before each change, and declines each proposal. The proposer is told the `reason`."""
    _check(workspace, items)
    guard_secrets({"reason": reason}, {}, inner(workspace.own).settings.allow or frozenset())
    decided = Decided([], [], [])
    for store, changes in _by_layer(workspace, items, CHANGE):
        receipt = unreviewed.reject_changes(store, changes)
        decided.done.extend(changes)
        batch = f"{changes[0].layer}:{receipt.batch}".removeprefix("project:")
        decided.notes.extend([f"to take that back: flyto-memory undo {batch}", *receipt.warnings])
    reason = one_line(reason, 500)
    _decide_proposals(workspace, items, decided, lambda at, item: at.decline(item.branch, item.head, reason))
    return decided


def _decide_proposals(
    workspace: Workspace, items: Sequence[Waiting], decided: Decided, decide: Callable[[Desk, Waiting], None]
) -> None:
    for store, proposals in _by_layer(workspace, items, PROPOSAL):
        inside = inner(store)
        inside.settings.check_writable(f"the {proposals[0].layer} layer")
        for item in proposals:
            try:
                with desk(engine_of(store)) as at:
                    decide(at, item)
            except FlytoMemoryError as error:
                decided.errors.append(f'"{item.name}" is still open: {error}')
                continue
            decided.done.append(item)
            if os.path.isdir(inside.folder.join(REVIEW)):
                with inside.disk.locked():
                    book = Book(inside.folder)
                    book.shown.pop(key_of(item.branch), None)
                    book.commit()
