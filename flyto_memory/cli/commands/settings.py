"""The commands that change settings: `link` and `config`."""

from __future__ import annotations

import json
import os
import tomllib
from typing import Any

import click

from flyto_memory.cli.output import complain, say, say_json, say_table
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.config.edit import update_config
from flyto_memory.config.file import config_path, load_config
from flyto_memory.config.schema import FOLDER_ONLY, SECTIONS, Kind, check_sections, spelt, unknown
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.secrets.scan import mask
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.scan import Listing
from flyto_memory.integrations.agent_files.claude_folder import claude_folder, key_is_ambiguous
from flyto_memory.stores.projects import find_project


@click.command("link")
@click.argument("folder", type=click.Path(exists=True, file_okay=False), required=False)
@click.option("--claude", is_flag=True, help="Use Claude Code's own folder for this project, in place.")
@click.option("--remove", is_flag=True, help="Go back to the project's default folder.")
@click.pass_obj
def link_command(session: Session, folder: str | None, claude: bool, remove: bool) -> None:
    """Tie the current project to a memory folder. No memory is moved."""
    if bool(folder) + claude + remove != 1:
        raise click.UsageError("give one of FOLDER, --claude and --remove")
    project = find_project(".")
    root = project.checkout.root
    if claude:
        folder = claude_folder(root)
        if key_is_ambiguous(root):
            complain("warning", f"Claude Code's key for {root} is ambiguous: another project may share {folder}")
    if folder:
        Folder(folder)
    linked = project.link(folder)
    say(f"{root} now uses {linked.folder}")
    if session.folder:
        complain("note", "a link counts only without --dir and FLYTO_MEMORY_DIR")
    if os.path.realpath(project.folder) != os.path.realpath(linked.folder) and Listing(Folder(project.folder)).files:
        complain("note", f"its earlier memories stay in {project.folder}; flyto-memory import copies them here")


_here_option = click.option("--here", is_flag=True, help="For this memory folder only.")


@click.group("config", invoke_without_command=True)
@json_option
@click.pass_context
def config_command(ctx: click.Context, as_json: bool) -> None:
    """Show or change the settings in config.toml."""
    if ctx.invoked_subcommand:
        return
    config = ctx.obj.workspace.config
    if as_json:
        say_json(_masked(config))
        return
    say(f"# {config_path()}")
    for section, values in config.items():
        for key, value in values.items():
            say(_shown(section, key, value))


@config_command.command("keys")
def keys_command() -> None:
    """List every setting and what it takes."""
    say_table((f"{s}.{key}", kind.words) for s, keys in SECTIONS.items() for key, kind in keys.items())


@config_command.command("set")
@click.argument("key")
@click.argument("value")
@_here_option
@click.pass_obj
def set_command(session: Session, key: str, value: str, here: bool) -> None:
    """Set KEY, such as secrets.enabled, to a TOML value or plain text."""
    section, name, kind = _setting(key)
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    _store(session, here, section, name, next((v for v in (parsed, value) if kind.accepts(v)), parsed))


@config_command.command("add")
@click.argument("key")
@click.argument("value")
@_here_option
@click.pass_obj
def add_command(session: Session, key: str, value: str, here: bool) -> None:
    """Add VALUE to a list, such as secrets.allow."""
    section, name, kind = _setting(key)
    held = load_config(session.workspace.folder if here else None)[section].get(name, [])
    if not (isinstance(held, list) and (kind.accepts([]) or kind.accepts([value]))):
        raise ConfigError(f"{key} is not a list; use config set")
    _store(session, here, section, name, held if value in held else [*held, value])


@config_command.command("unset")
@click.argument("key")
@_here_option
@click.pass_obj
def unset_command(session: Session, key: str, here: bool) -> None:
    """Remove a setting, so that its default holds."""
    section, _, name = key.partition(".")
    try:
        load_config()
    except ConfigError:
        pass  # the key may be the very slip that breaks the file
    else:
        _setting(key)
    _store(session, here, section, name, None)


def _setting(key: str) -> tuple[str, str, Kind]:
    section, _, name = map(spelt, key.partition("."))
    if section not in SECTIONS:
        raise unknown("", section, SECTIONS)
    keys = SECTIONS[section]
    if name not in keys:
        raise unknown(f"{section}.", name, keys)
    return section, name, keys[name]


def _store(session: Session, here: bool, section: str, name: str, value: Any) -> None:
    if value is not None:
        # Checked first, so that the error does not blame the file for what was typed.
        value = check_sections({section: {name: value}})[section][name]
    folder = session.workspace.folder
    if value is None and (section, name) in FOLDER_ONLY:
        here = True
    update_config(section, {name: value}, folder if here else None)
    say(f"{section}.{name} is unset" if value is None else _shown(section, name, value))
    if not here and name in load_config(folder).own.get(section, {}):
        complain("note", f"this folder has its own {section}.{name}, which still holds; add --here to change that")


def _shown(section: str, name: str, value: Any) -> str:
    return f"{section}.{name} = {json.dumps(_masked(value), ensure_ascii=False)}"


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return mask(value) if isinstance(value, str) else value
