"""Lists, adds and removes the types that a project's layers define."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from flyto_memory.core.changes import Put, Receipt
from flyto_memory.core.entry import revision_of
from flyto_memory.core.errors import GuardRejected, InvalidEntry, NotFound
from flyto_memory.core.names import TYPES, check_portable, free_path
from flyto_memory.core.types.files import edit_type, stays_here, write_type
from flyto_memory.core.types.presets import PRESETS
from flyto_memory.core.types.registry import TypeInfo
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.types import own_types, type_files
from flyto_memory.workspace.workspace import Workspace


class AddedType(NamedTuple):
    info: TypeInfo
    file: Path
    is_new: bool
    receipt: Receipt


def describe_types(workspace: Workspace, warn: Callable[[str], None]) -> list[dict[str, Any]]:
    """Each type, with the nearest layer that defines it. `warn` is told what is wrong with a type's file."""
    layers: dict[str, str] = {}
    for layer, store in workspace.layers().items():
        inner(store).before_use()
        problems: list[str] = []
        for info in own_types(inner(store).backend, problems):
            layers.setdefault(info.name, layer)
        for problem in problems:
            warn(f"in the {layer} layer, {problem}")
    return [{**asdict(info), "layer": layers.get(info.name, "built-in")} for info in workspace.own.types.all()]


def add_type(workspace: Workspace, name: str, layer: str | None, /, **given: Any) -> AddedType:
    """Defines a type in `layer`: by default the project, or `user` for a private one. `given` are `TypeInfo` fields."""
    blank = TypeInfo(name, scope="org" if layer == "org" else "team")
    name = blank.name
    known = workspace.layer(layer or "project").types.get(name) or workspace.own.types.get(name) or PRESETS.get(name)
    if known is None and not given.get("description", "").strip():
        raise InvalidEntry(f"a new type needs -d DESCRIPTION; the presets are {', '.join(PRESETS)}")
    info = replace(known or blank, **given)
    if layer is None:
        follows_user = info.scope == "private" and "user" in workspace.folders and not _paths(workspace.own, name)
        layer = "user" if follows_user else "project"
    store = workspace.layer(layer)
    inherited = workspace.stack.inherited(layer).get(name)
    if inherited and stays_here(inherited) and not stays_here(info):
        raise GuardRejected(f"the type {name} is {inherited.scope}, and an override cannot widen a scope")
    edits = [_edited(store, path, info) for path in _paths(store, name)]
    puts = edits or [_created(store, info)]
    receipt = inner(store).write(WriteRequest(puts, action="type"))
    return AddedType(info, store.dir / puts[0].path, not edits, receipt)


def remove_type(workspace: Workspace, name: str, layer: str | None) -> tuple[str, Receipt]:
    """Removes a type's definition, and returns the layer that had it. It refuses to make private memories sharable."""
    name = TypeInfo(name).name
    holders = [other for other, store in workspace.layers().items() if _paths(store, name)]
    layer = layer or ("user" if "user" in holders and "project" not in holders else "project")
    if layer not in holders:
        advice = f"add --layer {holders[0]}" if holders else "flyto-memory types shows where each comes from"
        raise NotFound(f"the {layer} layer does not define the type {name}; {advice}")
    store = workspace.layer(layer)
    inherited = workspace.stack.inherited(layer).get(name)
    releases = stays_here(store.types.parse(name)) and not (inherited and stays_here(inherited))
    held = [*workspace.store.list(type=name, include_expired=True), *workspace.store.list(type=name, archived=True)]
    if releases and held:
        raise GuardRejected(f"without the type {name}, its memories could be shared; delete or retype them first")
    return layer, inner(store).write(WriteRequest([Put(path, None) for path in _paths(store, name)], action="type"))


def _paths(store: FileStore, name: str) -> list[str]:
    return [path for path, info in type_files(inner(store).backend, []).items() if info.name == name]


def _edited(store: FileStore, path: str, info: TypeInfo) -> Put:
    data = (store.dir / path).read_bytes()
    return Put(path, edit_type(path, data, info), expect=revision_of(data))


def _created(store: FileStore, info: TypeInfo) -> Put:
    stem = "readme-type" if info.name == "readme" else info.name
    path = free_path(f"{TYPES}{stem}.md", inner(store).backend.exists, "-")
    check_portable(path)
    return Put(path, write_type(info), expect="")
