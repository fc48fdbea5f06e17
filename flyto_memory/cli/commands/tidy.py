"""The `tidy` command."""

from __future__ import annotations

from collections.abc import Sequence

import click

from flyto_memory.cli.output import complain, line, on_terminal, say, say_receipt
from flyto_memory.cli.parameters import layer_option, model_option
from flyto_memory.cli.session import Session
from flyto_memory.editor.tidy.cues import ALL_HAVE_CUES, task_for_agent
from flyto_memory.editor.tidy.plan import is_due
from flyto_memory.stores.inner import Mask, inner
from flyto_memory.workspace.care.findings import KINDS, Finding, findings
from flyto_memory.workspace.tidy import CueRun, TidyRun

_ON_TERMINAL = 10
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
@click.option("--cues", is_flag=True, help="Instead, have the model write cues for the memories that have none.")
@layer_option
@click.pass_obj
def tidy_command(
    session: Session, apply: bool, model_cmd: str | None, no_model: bool, if_due: bool, cues: bool, layer: str | None
) -> None:
    """Say what needs a look, archive the expired and unused, and merge duplicates.

    It reports near duplicates, cited code that has moved, and memories that are always recalled, never recalled or
    have no cues.

    It shows its plan as a diff, and changes nothing without --apply. Merging needs a model.

    With --cues and --no-model, it prints a prompt that has your own agent write the cues.
    """
    if no_model and model_cmd is not None:
        raise click.UsageError("give --model-cmd or --no-model, not both")
    if cues and (if_due or (no_model and (apply or layer))):
        raise click.UsageError("--cues takes no --if-due, and with --no-model it only prints a prompt")
    if cues and no_model:
        say(task_for_agent(session.existing().store))
        return
    if cues:
        _write_cues(CueRun(session.existing(), layer or "project", apply=apply, command=model_cmd))
        return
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
    receipt = run.finish()
    retired = {step.path for step in run.plan.steps if step.action not in ("stale", "revive")}
    found = [finding for finding in findings(workspace, layer) if retired.isdisjoint((finding.path, finding.other))]
    if found and run.plan.steps:
        say()
    _say_findings(found, inner(workspace.store).mask)
    if receipt is None:
        say("Nothing was changed; add --apply to carry out this plan")
    elif receipt.paths:
        say_receipt(f"Applied as batch {receipt.batch}; flyto-memory undo reverts it", receipt)
    else:
        say_receipt("Nothing was changed; these need your judgement" if found else "Nothing to tidy", receipt)


def _say_findings(found: Sequence[Finding], mask: Mask) -> None:
    for kind, (title, advice) in KINDS.items():
        if not (some := [finding for finding in found if finding.kind == kind]):
            continue
        say(f"{title} ({len(some):,}). {advice}")
        shown = some[:_ON_TERMINAL] if on_terminal() else some
        for finding in shown:
            say("  " + line(mask(finding.path) + ("" if kind == "no_cues" else f": {finding.message}")))
        if len(shown) < len(some):
            say(f"  and {len(some) - len(shown):,} more, which flyto-memory tidy | less lists")
        say()


def _write_cues(run: CueRun) -> None:
    plan = run.plan
    for reason in plan.rejected:
        complain("warning", f"refused: {reason}")
    for entry, lists in plan.cues.items():
        say(line(entry.path or entry.name))
        for key, items in lists.items():
            say("  " + line(f"{key}: {'; '.join(items)}"))
    if (receipt := run.finish()) is None:
        say("Nothing was changed; add --apply to write these cues")
    elif not plan.waiting:
        say(ALL_HAVE_CUES)
    else:
        written = f"Wrote cues for {len(receipt.paths):,} of {len(plan.waiting):,}"
        say_receipt(
            written + f", as batch {receipt.batch}; flyto-memory undo reverts it" * bool(receipt.paths), receipt
        )
