"""The `doctor` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from flyto_memory.cli.advice import advice_for
from flyto_memory.cli.output import line, say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import ConfigError
from flyto_memory.integrations.install import check
from flyto_memory.stores.file.health import Problem, examine
from flyto_memory.stores.file.upgrade import upgrade
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.background import failures
from flyto_memory.workspace.workspace import Workspace


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Rebuild the search index and MEMORY.md's block, and migrate old headers.")
@json_option
@click.pass_obj
def doctor_command(session: Session, fix: bool, as_json: bool) -> None:
    """Check the memories, the settings and the installed agents.

    It reports bad headers, secrets, dead links, an overfull index and failed hooks. It exits with 1 when it finds an
    error, and with 0 for warnings alone.
    """
    workspace = session.existing()
    try:
        problems = list(_examine_layers(workspace, fix))
    except ConfigError as error:
        problems = [Problem("config", "settings", advice_for(error), True)]
    if fix:
        failures.clear()
    problems += check.problems(workspace)
    if as_json:
        say_json([problem._asdict() for problem in problems])
    else:
        for problem in problems:
            say(line(f"{'error' if problem.error else 'warning'}: {problem.path}: {problem.message}"))
        if not problems:
            say("No problems found")
    if any(problem.error for problem in problems):
        raise SystemExit(1)


def _examine_layers(workspace: Workspace, fix: bool) -> Iterator[Problem]:
    for store in workspace.layers().values():
        if not store.dir.is_dir():
            continue
        if fix:
            inner(store).disk.cache.rebuild()
            if not inner(store).settings.read_only:
                upgrade(store)
                store.update_index()
        for problem in examine(inner(store).disk):
            yield problem if store is workspace.own else problem._replace(path=str(store.dir / problem.path))
