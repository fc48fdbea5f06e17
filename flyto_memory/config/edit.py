"""Changes settings in config.toml, keeping its comments and layout."""

from __future__ import annotations

import os
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from flyto_memory.config.file import FOLDERS, config_path, parse_config, read_text, same_folder
from flyto_memory.config.schema import spelt
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import flyto_home, make_home


def update_config(section: str, values: Mapping[str, Any], folder: str | None = None) -> None:
    """Sets keys for one folder, or for all. None removes a key. The file changes only if the result is valid."""
    make_home()
    with exclusive(flyto_home("config.lock"), 10):
        try:
            document = tomlkit.parse(read_text())
        except TOMLKitError as error:
            raise ConfigError(f"{config_path()}: {error}") from None
        names = [section]
        if folder is not None:
            known = document.get(_written(document, FOLDERS), {})
            names = [
                FOLDERS,
                next((path for path in known if same_folder(path, folder)), os.path.realpath(folder)),
                section,
            ]
        _update(document, names, values)
        text = tomlkit.dumps(document)
        parse_config(text)
        replace_file(config_path(), text.encode(), 0o600)


def _update(table: MutableMapping[str, Any], names: list[str], values: Mapping[str, Any]) -> None:
    if not names:
        for key, value in values.items():
            if value is None:
                table.pop(_written(table, key), None)
            else:
                table[_written(table, key)] = value
        return
    name = _written(table, names[0])
    if name not in table:
        table[name] = tomlkit.table(is_super_table=len(names) > 1)
    if not isinstance(table[name], MutableMapping):
        raise ConfigError(f"{config_path()}: {name} must be a table")
    _update(table[name], names[1:], values)
    if not table[name]:
        del table[name]


def _written(table: Mapping[str, Any], key: str) -> str:
    """The key as the file spells it. Paths are compared elsewhere, and exactly."""
    return key if os.path.isabs(key) else next((other for other in table if spelt(other) == spelt(key)), key)
