"""The [store] table."""

from __future__ import annotations

from flyto_memory.config.file import Config
from flyto_memory.config.schema import FLAG
from flyto_memory.stores.options import Option, with_read_only, with_strict_symlinks

KEYS = {"read_only": FLAG, "strict_symlinks": FLAG}


def options(config: Config) -> list[Option]:
    switches = {"read_only": with_read_only, "strict_symlinks": with_strict_symlinks}
    return [option() for key, option in switches.items() if config["store"].get(key)]
