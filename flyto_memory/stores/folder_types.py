"""A store's types: those that it was given, under those in its `.types/`."""

from __future__ import annotations

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import TYPES
from flyto_memory.core.type_file import read_type
from flyto_memory.core.types import TypeInfo, TypeRegistry
from flyto_memory.stores.backend import Backend


def own_types(backend: Backend, problems: list[str] | None = None) -> list[TypeInfo]:
    types = []
    for path in backend.paths_under(TYPES):
        try:
            if file := backend.read(path):
                types.append(read_type(path, file.data))
        except FlytoMemoryError as error:
            backend.report("type.skipped", "warning", path=path, reason="it defines no valid type")
            if problems is not None:
                problems.append(str(error))
    return types


def registry_of(backend: Backend) -> TypeRegistry:
    given = backend.settings.types
    registry = TypeRegistry(parent=given() if given else None)
    for info in own_types(backend):
        registry.register(info)
    return registry
