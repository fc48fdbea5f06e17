"""The commands that change settings: `link` and `config`."""

from __future__ import annotations

import json
from typing import Any

import click

from flyto_memory.cli.output import complain, map_texts, say, say_json, say_table
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.config.edit import Changed, add_value, set_value, unset_value
from flyto_memory.config.file import config_path
from flyto_memory.config.schema import SECTIONS
from flyto_memory.core.secrets.scan import mask
from flyto_memory.integrations.agent_files.claude_folder import claude_folder, key_is_ambiguous
from flyto_memory.stores.projects import find_project
from flyto_memory.workspace.layers import link


@click.command("link")
@click.argument("folder", type=click.Path(exists=True, file_okay=False), required=False)
@click.option("--claude", is_flag=True, help="Use Claude Code's own folder for this project, in place.")
@click.option("--remove", is_flag=True, help="Go back to the project's default folder.")
@click.pass_obj
def link_command(session: Session, folder: str | None, claude: bool, remove: bool) -> None:
    """Tie the current project to a memory folder. No memory is moved."""
    if bool(folder) + claude + remove != 1:
        raise click.UsageError("give one of FOLDER, --claude and --remove")
    project = find_project(".", exact=True)
    root = project.checkout.root
    if claude:
        folder = claude_folder(root)
        if key_is_ambiguous(root):
            complain("warning", f"Claude Code's key for {root} is ambiguous: another project may share {folder}")
    linked, left_behind = link(project, folder)
    say(f"{root} now uses {linked}")
    if session.folder:
        complain("note", "a link counts only without --dir and FLYTO_MEMORY_DIR")
    if left_behind:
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
            say(_shown(f"{section}.{key}", value))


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
    _say_changed(set_value(key, value, session.workspace.folder, here=here))


@config_command.command("add")
@click.argument("key")
@click.argument("value")
@_here_option
@click.pass_obj
def add_command(session: Session, key: str, value: str, here: bool) -> None:
    """Add VALUE to a list, such as secrets.allow."""
    _say_changed(add_value(key, value, session.workspace.folder, here=here))


@config_command.command("unset")
@click.argument("key")
@_here_option
@click.pass_obj
def unset_command(session: Session, key: str, here: bool) -> None:
    """Remove a setting, so that its default holds."""
    _say_changed(unset_value(key, session.workspace.folder, here=here))


def _say_changed(changed: Changed) -> None:
    key, value, overridden = changed
    say(f"{key} is unset" if value is None else _shown(key, value))
    if overridden:
        complain("note", f"this folder has its own {key}, which still holds; add --here to change that")


def _shown(key: str, value: Any) -> str:
    return f"{key} = {json.dumps(_masked(value), ensure_ascii=False)}"


def _masked(value: Any) -> Any:
    return map_texts(value, lambda _, text: mask(text))
