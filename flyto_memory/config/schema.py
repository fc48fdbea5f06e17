"""The tables of config.toml, and the check of their keys and values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from flyto_memory.core.errors import ConfigError

# Each is the module of that name in this package, imported only when its table is used. It has KEYS, a mapping of
# key to `Kind`, and may have `options(config)`, which gives the store options that the table asks for.
SECTIONS = ("secrets", "store", "recall", "freshness", "model", "sync", "context", "capture", "tidy", "layers")


class Kind(NamedTuple):
    """What a key takes, in words for an error and as a test."""

    words: str
    accepts: Callable[[Any], bool]


TEXT = Kind("text in quotes", lambda value: isinstance(value, str))
FLAG = Kind("true or false", lambda value: isinstance(value, bool))
COUNT = Kind("a whole number from 0 up", lambda value: type(value) is int and value >= 0)
NUMBER = Kind("a number from 0 up", lambda value: type(value) in (int, float) and 0 <= value < float("inf"))
TEXTS = Kind("a list of text", lambda value: isinstance(value, list) and all(map(TEXT.accepts, value)))


def one_of(*choices: str) -> Kind:
    """Any letter case is accepted, and the value is read in lower case."""
    return Kind("one of " + ", ".join(choices), lambda value: value in choices)


def table_of(kind: Kind) -> Kind:
    words = f"a table whose values are {kind.words}"
    return Kind(words, lambda value: isinstance(value, dict) and all(map(kind.accepts, value.values())))


def section_module(section: str) -> Any:
    return __import__(f"flyto_memory.config.{section}", fromlist=["KEYS"])


def check_sections(tables: Mapping[str, Any], where: str = "", also: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    """The tables with their names and keys in the usual spelling. `also` names other keys that are valid here."""
    checked: dict[str, dict[str, Any]] = {}
    for name, table in tables.items():
        section = spelt(name)
        if section in also:
            continue
        if section not in SECTIONS:
            raise unknown(where, name, [*SECTIONS, *also])
        if not isinstance(table, dict):
            raise ConfigError(f"{where}{name} must be a table, written [{where}{section}]")
        keys: Mapping[str, Kind] = section_module(section).KEYS
        for written, value in table.items():
            key = spelt(written)
            if key not in keys:
                raise unknown(f"{where}{section}.", written, keys)
            if isinstance(value, str) and not keys[key].accepts(value):
                value = value.strip().lower()
            if not keys[key].accepts(value):
                raise ConfigError(f"{where}{section}.{key} must be {keys[key].words}")
            checked.setdefault(section, {})[key] = value
    return checked


def check_for_all_folders(tables: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuses the keys that a table's module lists in FOLDER_ONLY."""
    for section, values in tables.items():
        for key in values.keys() & getattr(section_module(section), "FOLDER_ONLY", ()):
            raise ConfigError(f'{section}.{key} belongs to one folder; put it under [folders."/its/path".{section}]')


def spelt(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def unknown(where: str, key: str, valid: Collection[str]) -> ConfigError:
    from difflib import get_close_matches

    guess = "".join(f" (did you mean {near}?)" for near in get_close_matches(spelt(key), valid, 1))
    return ConfigError(f"{where}{key} is not a setting{guess}; choose from {', '.join(valid)}")
