"""The `doctor` command."""

from __future__ import annotations

import click

from flyto_memory.cli.output import line, say, say_json
from flyto_memory.cli.parameters import json_option
from flyto_memory.cli.session import Session
from flyto_memory.stores.health import examine
from flyto_memory.stores.upgrade import upgrade


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Rebuild the search index and MEMORY.md's block, and migrate old headers.")
@json_option
@click.pass_obj
def doctor_command(session: Session, fix: bool, as_json: bool) -> None:
    """Report bad headers, secrets, dead links and an overfull index.

    It exits with 1 when it finds an error, and with 0 for warnings alone.
    """
    store = session.existing().own
    if fix:
        store._disk.cache.rebuild()
        upgrade(store)
        store.update_index()
    problems = examine(store._disk)
    if as_json:
        say_json([problem._asdict() for problem in problems])
    else:
        for problem in problems:
            say(line(f"{'error' if problem.error else 'warning'}: {problem.path}: {problem.message}"))
        if not problems:
            say("No problems found")
    if any(problem.error for problem in problems):
        raise SystemExit(1)
