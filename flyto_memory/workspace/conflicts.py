"""Lists and settles the sync conflicts of a workspace's layers. Neither uses the network."""

from __future__ import annotations

from flyto_memory.core.errors import AmbiguousName, NotFound
from flyto_memory.core.names import stem_of
from flyto_memory.stores.file.store import FileStore
from flyto_memory.sync.engine.resolution import OpenConflict, list_conflicts, resolve
from flyto_memory.workspace.sync import chosen_layers, driver_of
from flyto_memory.workspace.workspace import Workspace


def open_conflicts(store: FileStore) -> list[OpenConflict]:
    return list_conflicts(driver_of(store).direct(offline=True).engine())


def settle(workspace: Workspace, name: str, choice: str | bytes, *, layer: str | None = None) -> tuple[FileStore, str]:
    """Settles the conflict with this id, path or memory name, and returns its store and path. The next sync sends it.

    `choice` is "local", "remote", "keep", or the file's new bytes.
    """
    stores = chosen_layers(workspace, layer)
    found = [(at, item) for at, store in stores.items() for item in _named(store, name)]
    places = sorted({f"{item.path} ({at})" for at, item in found})
    if not found:
        raise NotFound(f'"{name}" has no open conflict; flyto-memory sync conflicts lists them')
    if len(places) > 1:
        raise AmbiguousName(f'"{name}" fits {", ".join(places)}; give its id or --layer', candidates=places)
    store, path = stores[found[0][0]], found[0][1].path
    resolve(driver_of(store).direct(offline=True).engine(), [item.id for _, item in found], choice)
    return store, path


def _named(store: FileStore, name: str) -> list[OpenConflict]:
    conflicts = open_conflicts(store)
    found = [item for item in conflicts if name in (item.id, item.path, stem_of(item.path))]
    entry = None if found or not conflicts else store.get(name, include_expired=True)
    return found or [item for item in conflicts if entry and item.path == entry.path]
