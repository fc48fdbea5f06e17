"""The `sync` command, and its `init`, `pull` and `push`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from flyto_memory.cli.advice import advice_for
from flyto_memory.cli.commands.sync_conflicts import conflicts_command, resolve_command
from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain, say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.cli.sync_layers import chosen_layers, result_to_json, say_result
from flyto_memory.core.errors import ConfigError, FlytoMemoryError, SyncConflict
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.stores.inner import inner
from flyto_memory.sync.engine.run import Consent
from flyto_memory.sync.git.adapter import EMBEDDED_BRANCH, remote_url
from flyto_memory.sync.git.takeover import ASIDE, clone_source
from flyto_memory.sync.policy import ConflictPolicy
from flyto_memory.sync.remote import without_credentials
from flyto_memory.workspace.remotes import set_up
from flyto_memory.workspace.sync import BackgroundDriver

_flag = partial(click.option, is_flag=True)
_adopt_option = _flag("--adopt-remote", help="Take a rewritten branch, or one with other content, as it is.")


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        _flag("--restore-remote", help="Put back what a rewritten or lost branch dropped."),
        _adopt_option,
        _flag("--rejoin", help="Get back a folder, or most of its files, that went missing."),
        _flag("--allow-deletions", help="Most files are gone on purpose: remove them everywhere."),
        layer_option,
    ):
        command = option(command)
    return command


@click.group("sync", invoke_without_command=True)
@_run_options
@click.pass_context
def sync_command(ctx: click.Context, /, **choices: Any) -> None:
    """Exchange memories with your other machines or your team.

    With no subcommand it pulls and pushes every layer that has a remote.
    """
    if ctx.invoked_subcommand is None:
        _run(ctx.obj, pull=True, push=True, **choices)
    elif any(choices.values()):
        raise click.UsageError(f"put the options after {ctx.invoked_subcommand}")


@sync_command.command("pull")
@_run_options
@click.pass_obj
def pull_command(session: Session, /, **choices: Any) -> None:
    """Bring in the remote's changes, and send nothing."""
    _run(session, pull=True, push=False, **choices)


@sync_command.command("push")
@_run_options
@click.pass_obj
def push_command(session: Session, /, **choices: Any) -> None:
    """Send this machine's changes, after merging the remote's."""
    _run(session, pull=False, push=True, **choices)


def _run(session: Session, *, pull: bool, push: bool, layer: str | None, as_json: bool, **flags: bool) -> None:
    consent = Consent(**flags)
    if (consent.adopt_remote and consent.restore_remote) or (consent.allow_deletions and consent.rejoin):
        raise click.UsageError("those two options contradict each other; give one of them")
    drivers = chosen_layers(session, layer)
    if any(consent) and len(drivers) > 1:
        raise click.UsageError(f"say which layer that is for, with --layer and one of {', '.join(drivers)}")
    if not pull and len(drivers) > 1:
        drivers = {name: driver for name, driver in drivers.items() if not driver.disk.settings.read_only}
    results, code = [], 0
    for name, driver in drivers.items():
        label = f"{name}: " if len(drivers) > 1 else ""
        try:
            driver.touch()
            engine = driver.inline.engine()
            engine.consent = consent
            result = driver.inline.run(pull=pull, push=push, engine=engine)
        except FlytoMemoryError as error:
            # One remote that is down must not keep the others from syncing.
            complain("error", label + advice_for(error))
            code = max(code, 3 if isinstance(error, SyncConflict) else 1)
            results.append({"layer": name, "error": str(error), "conflicts": getattr(error, "paths", ())})
            continue
        results.append(result_to_json(name, result))
        if not as_json:
            say_result(result, label, folder=Path(driver.disk.folder.root))
    if as_json:
        say_json(results)
    if code:
        raise SystemExit(code)


@sync_command.command("init")
@click.argument("url", required=False)
@click.option("--branch", help=f"By default main, or {EMBEDDED_BRANCH} with --embedded.")
@click.option(
    "--conflicts",
    type=click.Choice([policy.value for policy in ConflictPolicy], case_sensitive=False),
    help="When both sides change the same lines: keep both (the default), let one side win, or stop.",
)
@_flag("--shared", help="Others can read the remote, so keep private memories off it.")
@_flag("--embedded", help="Use a branch of the project's own remote.")
@_flag("--take-over", help="The folder is a git clone: carry on with its remote, branch and history.")
@click.option("--remote", metavar="NAME", help="The git remote for --embedded or --take-over; by default origin.")
@click.option("--token-env", metavar="NAME", help="The environment variable that holds a bearer token for HTTP.")
@click.option("--endpoint", metavar="URL", help="The server of an s3:// remote that is not on AWS.")
@_adopt_option
@_flag("-y", "--yes", help="Do not ask.")
@layer_option
@click.pass_obj
def init_command(
    session: Session,
    /,
    url: str | None,
    branch: str | None,
    shared: bool,
    embedded: bool,
    take_over: bool,
    remote: str | None,
    adopt_remote: bool,
    yes: bool,
    layer: str | None,
    **keys: str | None,
) -> None:
    """Choose the remote, and sync with it.

    URL is any git URL, a path, or s3://bucket/prefix. Run the same command on each machine.
    """
    if (url is not None) + embedded + take_over != 1:
        raise click.UsageError("give one of URL, --embedded and --take-over")
    if remote and url is not None:
        raise click.UsageError("--remote goes with --embedded or --take-over")
    workspace, layer = session.workspace, layer or "project"
    folder = inner(workspace.layer(layer)).folder.root
    if embedded:
        url, branch = remote_url(workspace.cwd, remote or "origin"), branch or EMBEDDED_BRANCH
        keys["project"] = find_checkout(workspace.cwd).root
        if not yes:
            _confirm_embedded(without_credentials(url), branch)
    elif take_over:
        url, followed = clone_source(folder, remote or "origin")
        branch = branch or followed
    shared = shared or embedded or layer in ("team", "org")
    consent = Consent(adopt_remote=adopt_remote)
    result = set_up(
        workspace, folder, url or "", shared=shared, consent=consent, taking_over=take_over, branch=branch, **keys
    )
    driver = inner(workspace.layer(layer)).driver
    assert isinstance(driver, BackgroundDriver)
    privacy = "; private memories stay here" if driver.shared else ""
    say(f"Syncing {folder} with {driver.inline.engine().name}{privacy}")
    if take_over:
        complain("note", f"the clone's .git is now {ASIDE}, in the same folder; delete it when you no longer need it")
    say_result(result, folder=folder)


def _confirm_embedded(url: str, branch: str) -> None:
    warning = f"whoever can read {url} will be able to read the memories on its branch {branch}, except private ones"
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError(f"{warning}; pass --yes to agree")
    complain("note", warning)
    click.confirm("Go on?", abort=True, err=True)


sync_command.add_command(conflicts_command)
sync_command.add_command(resolve_command)
