"""Reads the user's config.toml. No setting ever comes from a memory folder or a checked-out repository."""

from __future__ import annotations

import os
from typing import Any

from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.paths import flyto_home

FOLDERS = "folders"


class Config(dict[str, dict[str, Any]]):
    """The checked tables for one folder: its own keys over those for all folders. A missing table is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.folders: list[str] = []  # every folder that has a table of its own
        self.own: dict[str, dict[str, Any]] = {}  # only what is set under [folders."…"]

    def __missing__(self, section: str) -> dict[str, Any]:
        return {}


def config_path() -> str:
    return flyto_home("config.toml")


def read_text() -> str:
    try:
        with open(config_path(), "rb") as file:
            return decode(file.read())[0]
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ConfigError(f"cannot read {config_path()}: {error.strerror}") from None


def load_config(folder: str | None = None, original: str | None = None) -> Config:
    return parse_config(read_text(), folder, original)


def parse_config(text: str, folder: str | None = None, original: str | None = None) -> Config:
    """The settings for `folder`, with those of the `original` of which it is a work tree's copy.

    Other folders' tables are checked too, so that a mistake there is found at once.
    """
    config = Config()
    if not text:
        return config
    import tomllib

    from flyto_memory.config.schema import check_for_all_folders, check_sections

    try:
        tables = tomllib.loads(text)
        config.update(check_sections(tables, also=[FOLDERS]))
        check_for_all_folders(config)
        folders: object = next((value for key, value in tables.items() if key.lower() == FOLDERS), {})
        if not isinstance(folders, dict) or not all(isinstance(table, dict) for table in folders.values()):
            raise ConfigError(f'{FOLDERS} holds one table for each folder, written [{FOLDERS}."/path".section]')
        for path, table in folders.items():
            own = check_sections(table, f'{FOLDERS}."{path}".')
            if not os.path.isabs(os.path.expanduser(path)):
                raise ConfigError(f'{FOLDERS}."{path}" must be a full path, or start with ~')
            config.folders.append(path)
            if any(one is not None and same_folder(path, one) for one in {folder, original}):
                for section, values in own.items():
                    config.own[section] = {**config.own.get(section, {}), **values}
                    config[section] = {**config[section], **values}
    except (tomllib.TOMLDecodeError, ConfigError) as error:
        hint = "; put a Windows path in 'single quotes'" if "\\" in str(error) or "hex value" in str(error) else ""
        raise ConfigError(f"{config_path()}: {error}{hint}") from None
    return config


def same_folder(one: str, other: str) -> bool:
    one, other = (os.path.normcase(os.path.realpath(os.path.expanduser(path))) for path in (one, other))
    return one == other
