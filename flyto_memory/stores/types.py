"""A store's types: those that it was given or inherits, under those in its `.types/`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.names import TYPES
from flyto_memory.core.types.files import read_type, stays_here
from flyto_memory.core.types.registry import TypeInfo, TypeRegistry
from flyto_memory.stores.backend import Backend


def type_files(backend: Backend, problems: list[str] | None = None) -> dict[str, TypeInfo]:
    """What each file in `.types/` defines, by its path."""
    types = {}
    for path in backend.paths_under(TYPES):
        faults: list[str] = []
        try:
            if path.lower() != f"{TYPES}readme.md" and (file := backend.read(path)):
                types[path] = read_type(path, file.data, faults)
        except FlytoMemoryError as error:
            faults.append(str(error))
        if problems is not None:
            problems += faults
        elif faults:
            event = "type.faulty" if path in types else "type.skipped"
            backend.report(event, "warning", path=path, reason="flyto-memory types says what is wrong with it")
    return types


def own_types(backend: Backend, problems: list[str] | None = None) -> list[TypeInfo]:
    return [*type_files(backend, problems).values()]


def laid_over(parent: TypeRegistry | None, types: Iterable[TypeInfo]) -> TypeRegistry:
    """`parent` with `types` added. None may make a private type shareable, since type files arrive by sync."""
    registry = TypeRegistry(parent=parent)
    for info in types:
        old = registry.get(info.name)
        registry.register(replace(info, scope=old.scope) if old and stays_here(old) and not stays_here(info) else info)
    return registry


def registry_of(backend: Backend) -> TypeRegistry:
    given = backend.inherited_types
    return laid_over(given() if given else None, own_types(backend))
