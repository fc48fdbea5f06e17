"""The layers of a `LayeredStore`: which are there, the types that each inherits, and which holds a memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import NotFound, ReadOnly
from flyto_memory.core.names import choose, fold, same_name
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner

if TYPE_CHECKING:
    from flyto_memory.core.types.registry import TypeRegistry

LAYERS = ("project", "user", "team", "org")
SHARED = ("team", "org")
S_co = TypeVar("S_co", bound=OwnStore, covariant=True)


class Stack(Generic[S_co]):
    """The layers, nearest first. `folders` gives each one's folder, or None for a store that the caller opened."""

    def __init__(self, open: Callable[[str], S_co], folders: Mapping[str, str | None]) -> None:
        self.folders = folders
        self._open = open

    def layer(self, name: str) -> S_co:
        if name in self.folders:
            return self._open(name)
        if name in SHARED:
            raise NotFound(f"there is no {name} layer; add it with: flyto-memory layers add {name} URL")
        raise NotFound(f'there is no layer "{name}" here; choose from {", ".join(self.folders)}')

    def present(self) -> dict[str, S_co]:
        """The project, and each other layer that may hold something."""
        return {
            name: self._open(name)
            for name, folder in self.folders.items()
            if name == "project" or folder is None or os.path.isdir(folder)
        }

    def link(self) -> None:
        """Makes the caller's own stores inherit types along this stack, in place of any other that they were in.

        Their own syncs need that too: a type that is private in a farther layer must keep its memories here.
        """
        for name in (name for name, folder in self.folders.items() if folder is None):
            backend = inner(self._open(name)).backend
            backend.inherited_types = partial(self.inherited, name, backend.settings.types)

    def inherited(self, name: str, given: Callable[[], TypeRegistry] | None = None) -> TypeRegistry:
        """The types that a layer starts from: the next layer's, and over those any that its store was `given`."""
        from flyto_memory.core.types.registry import BUILT_IN
        from flyto_memory.stores.types import laid_over, own_types

        layers = self.present()
        parent = next((store.types for other, store in layers.items() if is_nearer(name, other)), None)
        types = [info for info in given().all() if info not in BUILT_IN] if given else []
        if name == "user":
            # New memories of a type that only the project defines are saved here too, when it is private.
            types += [info for info in own_types(inner(layers["project"]).backend, []) if info.scope == "private"]
        return laid_over(parent, types)


def is_nearer(layer: str, other: str) -> bool:
    return LAYERS.index(layer) < LAYERS.index(other)


def look_up(store: OwnStore, name: str, *, exactly: bool = False) -> Entry | None:
    """Finds a memory in the index alone. `get` scans the folder first, which is too slow for each change of a batch."""
    pairs = inner(store).backend.query(lambda index: index.named(fold(name)))
    path = choose(name, [pair for pair in pairs if not exactly or same_name(pair[0], name)])
    return inner(store).backend.load([path]).get(path) if path else None


def nearest(wanted: str, found: Iterable[tuple[str, Entry | None]]) -> tuple[str, Entry] | None:
    """Chooses among what each layer found. The very name or path, however far, beats a stem or another letter case."""
    loose = None
    for layer, entry in found:
        if entry and (entry.path == wanted or same_name(entry.name, wanted)):
            return layer, entry
        if entry and loose is None:
            loose = layer, entry
    return loose


def find(layers: Mapping[str, OwnStore], name: str, *, include_expired: bool = False) -> tuple[str, Entry] | None:
    """The nearest memory with this path, name or file stem, and its layer."""
    return nearest(name, ((layer, store.get(name, include_expired=include_expired)) for layer, store in layers.items()))


def origin(layers: Mapping[str, OwnStore], entry: Entry, revision: str | None = None) -> str | None:
    """The layer that an entry with a path was read from. Several may have that path, and it may have changed since."""
    likeness = {}
    for layer, store in layers.items():
        rows = inner(store).backend.query(lambda index: index.rows("revision, name", [entry.path or ""]))
        for held, name in rows:
            likeness[layer] = (held == (revision or entry.revision), same_name(name, entry.name))
    return max(likeness, key=likeness.__getitem__, default=None)


def shared_error(layer: str, name: str) -> ReadOnly:
    from flyto_memory.core.secrets.scan import mask

    return ReadOnly(
        f'"{mask(name)}" is in the {layer} layer, so nothing was changed; '
        f"a person can change it on the command line with --layer {layer}"
    )
