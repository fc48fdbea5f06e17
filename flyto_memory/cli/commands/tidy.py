"""The `tidy` command."""

from __future__ import annotations

import click

from flyto_memory.cli.commands.capture import model_option
from flyto_memory.cli.layer_option import layer_option
from flyto_memory.cli.output import complain, line, say, say_receipt
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import FlytoMemoryError, GuardRejected
from flyto_memory.editor.tidy.kept_replies import KeptReplies, forget_replies
from flyto_memory.editor.tidy.plan import Step, is_due, tidy
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.models import build_model
from flyto_memory.workspace.tidy import is_shared

_WORDS = {
    "archive": "archive {path}",
    "stale": "mark {path} stale",
    "revive": "revive {path}",
    "merge": 'merge {path} into "{by}"',
    "supersede": 'supersede {path} by "{by}"',
}


def _describe(step: Step) -> str:
    return line(f"{_WORDS[step.action].format(path=step.path, by=step.by)}: {step.reason}")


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
    workspace = session.existing()
    store = workspace.layer(layer or "project")
    config = workspace.config_of(str(store.dir)) if layer else workspace.config
    if if_due and not is_due(store):
        say("Tidy is not due")
        return
    wanted = model_cmd is not None or (not no_model and config["tidy"].get("use_model", True))
    model = build_model(config, command=model_cmd) if wanted else None
    replies = (
        KeptReplies(inner(store).folder, model, repr(model_cmd or config["model"]), reuse=apply) if model else None
    )
    plan = tidy(store, model=replies, shared=is_shared(str(store.dir)))
    for reason in plan.rejected:
        complain("warning", f"refused: {reason}")
    if plan.steps:
        say("\n".join([plan.diff, *map(_describe, plan.steps)]))
    if plan.refusal:
        raise GuardRejected(plan.refusal)
    if plan.steps and not apply:
        if replies:
            replies.keep()
        say("Nothing was changed; add --apply to carry out this plan")
        return
    # An empty plan counts as a run, or status would go on asking for one.
    receipt = plan.apply()
    forget_replies(inner(store).folder)
    if plan.rejected and not plan.steps:
        raise FlytoMemoryError("all that the model answered was refused, so nothing changed; --no-model tidies without")
    done = f"Applied as batch {receipt.batch}; flyto-memory undo reverts it" if receipt.paths else "Nothing to tidy"
    say_receipt(done, receipt)
