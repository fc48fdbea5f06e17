"""Changes settings in config.toml, keeping its comments and layout."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping, MutableMapping
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from flyto_memory.config.file import FOLDERS, config_path, load_config, parse_config, read_text, same_folder
from flyto_memory.config.schema import FOLDER_ONLY, SECTIONS, Kind, check_sections, spelt, unknown
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.lock import exclusive
from flyto_memory.folder.paths import flyto_home, make_home


class Changed(NamedTuple):
    """A setting and its new value. `overridden` means that the folder has a value of its own, which still holds."""

    key: str
    value: Any
    overridden: bool


def set_value(key: str, text: str, folder: str, *, here: bool) -> Changed:
    """Sets `key` to `text`, read as a TOML value or else as plain text. With `here`, for `folder` alone."""
    section, name, kind = _setting(key)
    try:
        parsed = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = text
    return _store(section, name, next(filter(kind.accepts, (parsed, text)), parsed), folder, here)


def add_value(key: str, text: str, folder: str, *, here: bool) -> Changed:
    """Adds `text` to a setting that is a list."""
    section, name, kind = _setting(key)
    held = load_config(folder if here else None)[section].get(name, [])
    if not (isinstance(held, list) and (kind.accepts([]) or kind.accepts([text]))):
        raise ConfigError(f"{key} is not a list; use config set")
    return _store(section, name, held if text in held else [*held, text], folder, here)


def unset_value(key: str, folder: str, *, here: bool) -> Changed:
    section, _, name = key.partition(".")
    try:
        load_config()
    except ConfigError:
        pass  # the key may be the very mistake that breaks the file
    else:
        _setting(key)
    return _store(section, name, None, folder, here or (section, name) in FOLDER_ONLY)


def _setting(key: str) -> tuple[str, str, Kind]:
    section, _, name = map(spelt, key.partition("."))
    if section not in SECTIONS:
        raise unknown("", section, SECTIONS)
    if name not in SECTIONS[section]:
        raise unknown(f"{section}.", name, SECTIONS[section])
    return section, name, SECTIONS[section][name]


def _store(section: str, name: str, value: Any, folder: str, here: bool) -> Changed:
    if value is not None:
        # Checked first, so that the error does not blame the file for what was typed.
        value = check_sections({section: {name: value}})[section][name]
    update_config(section, {name: value}, folder if here else None)
    return Changed(f"{section}.{name}", value, not here and name in load_config(folder).own.get(section, {}))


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
            written = next((path for path in known if same_folder(path, folder)), os.path.realpath(folder))
            names = [FOLDERS, written, section]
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
