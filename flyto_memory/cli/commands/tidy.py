"""The `tidy` command."""

from __future__ import annotations

import click

from flyto_memory.cli.output import complain, line, say, say_receipt
from flyto_memory.cli.parameters import layer_option, model_option
from flyto_memory.cli.session import Session
from flyto_memory.editor.tidy.plan import is_due
from flyto_memory.workspace.tidy import TidyRun

_WORDS = {
    "archive": "archive {path}",
    "stale": "mark {path} stale",
    "revive": "revive {path}",
    "merge": 'merge {path} into "{by}"',
    "supersede": 'supersede {path} by "{by}"',
}


@click.command("tidy")
@click.option("--apply", is_flag=True, help="Make the changes, as one batch that undo reverts.")
@model_option
@click.option("--no-model", is_flag=True, help="Only expire and age, even if a model is configured.")
@click.option("--if-due", is_flag=True, help="Do nothing before 7 days or 10 new memories since the last tidy.")
@layer_option
@click.pass_obj
def tidy_command(
    session: Session, apply: bool, model_cmd: str | None, no_model: bool, if_due: bool, layer: str | None
) -> None:
    """Archive expired and long unused memories, and merge duplicates.

    It shows its plan as a diff, and changes nothing without --apply. Merging needs a model.
    """
    if no_model and model_cmd is not None:
        raise click.UsageError("give --model-cmd or --no-model, not both")
    workspace, layer = session.existing(), layer or "project"
    if if_due and not is_due(workspace.layer(layer)):
        say("Tidy is not due")
        return
    run = TidyRun(workspace, layer, apply=apply, command=model_cmd, no_model=no_model)
    for reason in run.plan.rejected:
        complain("warning", f"refused: {reason}")
    if run.plan.steps:
        steps = (f"{_WORDS[step.action].format(path=step.path, by=step.by)}: {step.reason}" for step in run.plan.steps)
        say("\n".join([run.plan.diff, *map(line, steps)]))
    if (receipt := run.finish()) is None:
        say("Nothing was changed; add --apply to carry out this plan")
    else:
        done = f"Applied as batch {receipt.batch}; flyto-memory undo reverts it" if receipt.paths else "Nothing to tidy"
        say_receipt(done, receipt)
