"""The `flyto-memory` group. A command's module is imported only when that command runs."""

from __future__ import annotations

from copy import copy
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from flyto_memory import __version__
from flyto_memory.cli.advice import advising
from flyto_memory.cli.session import Session

# group in --help -> module in `commands` -> its commands; "list" is the function `list_command`.
_COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Set up": {"projects": ("setup", "projects", "off", "on")},
    "Write": {"write": ("save", "edit", "rename", "archive", "restore", "delete")},
    "Read": {"read": ("list", "show"), "find": ("search", "recall"), "status": ("status", "activity"), "ui": ("ui",)},
    "Care": {
        "history": ("history", "undo", "backup"),
        "checks": ("index", "verify", "doctor", "check"),
        "watch": ("watch",),
        "settings": ("link", "config"),
    },
    "Sync": {"sync": ("sync",)},
    "Agents": {"agents": ("install", "uninstall", "hook", "mcp", "manifest")},
    "Editor": {"capture": ("capture",), "transfer": ("import", "export"), "tidy": ("tidy",)},
    "Teams": {"types": ("types",), "layers": ("layers", "promote"), "review": ("review", "propose")},
}
_MODULES = {name: module for group in _COMMANDS.values() for module, names in group.items() for name in names}


def _choose_folder(ctx: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder == "":
        raise click.BadParameter("it is empty")
    if folder is not None and (session := ctx.find_object(Session)):
        session.move_to(folder)


def _taking_dir(command: click.Command) -> click.Command:
    """A copy that also takes `--dir` after its own name, which is where people put it."""
    command = copy(command)
    option = click.Option(["--dir"], hidden=True, expose_value=False, is_eager=True, callback=_choose_folder)
    command.params = [*command.params, option]
    if isinstance(command, click.Group):
        command.commands = {name: _taking_dir(inside) for name, inside in command.commands.items()}
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"flyto_memory.cli.commands.{_MODULES[cmd_name]}"), f"{cmd_name}_command"
        )
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            guess = "".join(f" Did you mean {near!r}?" for near in get_close_matches(args[0], _MODULES, 1))
            ctx.fail(f"No such command {args[0]!r}.{guess}")
        name, command, rest = super().resolve_command(ctx, args)
        return name, _taking_dir(command) if command and name != "hook" else command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in _COMMANDS.items():
            commands = [(name, self.get_command(ctx, name)) for names in modules.values() for name in names]
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", command.get_short_help_str(80)) for name, command in commands if command]
                )

    def invoke(self, ctx: click.Context) -> Any:
        with advising():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='Shell completion: eval "$(_FLYTO_MEMORY_COMPLETE=bash_source flyto-memory)"; also zsh and fish.',
)
@click.option(
    "--dir",
    "folder",
    envvar="FLYTO_MEMORY_DIR",
    show_envvar=True,
    type=click.Path(),
    metavar="DIR",
    help="The memory folder. By default, the current project's and its layers.",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context, folder: str | None) -> None:
    """Long-term memory for coding agents, kept as a folder of markdown files."""
    if folder == "":
        raise click.BadParameter("it is empty", param_hint="--dir")
    ctx.obj = Session(folder)
    ctx.call_on_close(ctx.obj.close)
