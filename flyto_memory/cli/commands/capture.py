"""The `capture` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

import click

from flyto_memory.cli.output import complain, line, say, show_progress
from flyto_memory.cli.parameters import model_option
from flyto_memory.cli.session import Session
from flyto_memory.core.changes import Add, Supersede
from flyto_memory.core.errors import ConfigError, FlytoMemoryError, InvalidEntry
from flyto_memory.core.model import Turn
from flyto_memory.editor.capture.policies import POLICIES
from flyto_memory.editor.capture.prompt import Proposal, written_by
from flyto_memory.editor.capture.run import CaptureResult, capture
from flyto_memory.editor.capture.transcript import Exchange, read_transcript
from flyto_memory.editor.capture.windows import packed, prepared, size_of, windows
from flyto_memory.editor.models.reply import is_hopeless
from flyto_memory.stores.inner import Mask, inner
from flyto_memory.workspace.models import build_model


@click.command("capture")
@click.argument("file", type=click.File("rb"))
@model_option
@click.option(
    "--policy",
    type=click.Choice(list(POLICIES), case_sensitive=False),
    default="conversation",
    show_default=True,
    help="Keep at most 2 memories a window, the lasting facts of old history, or everything.",
)
@click.option("--locale", help="The language to write in. By default, the conversation's.")
@click.option("--dry-run", is_flag=True, help="Ask the model and show its changes, but write nothing.")
@click.pass_obj
def capture_command(
    session: Session, file: BinaryIO, model_cmd: str | None, policy: str, locale: str | None, dry_run: bool
) -> None:
    """Have a model pick memories out of a conversation.

    FILE is plain text, or a transcript of Claude Code, Codex, Gemini CLI or OpenCode; - is standard input.
    """
    workspace = session.workspace
    if workspace.why_off:
        raise ConfigError(f"nothing was captured: {workspace.why_off}")
    model = build_model(workspace.config, command=model_cmd)
    if model is None:
        raise ConfigError("capture needs a model; give --model-cmd, or run flyto-memory config set model.command …")
    locale = locale or workspace.config["capture"].get("locale")
    wanted = list(_windows(_read(file, workspace.folder), policy, inner(workspace.store).mask))
    if len(wanted) > 1:
        complain("note", f"the text makes {len(wanted):,} windows, and each new one costs one or two model calls")
    results = []
    for number, turns in enumerate(wanted, 1):
        results.append(capture(workspace.store, model, turns, policy=policy, locale=locale, dry_run=dry_run))
        _show(results[-1], dry_run)
        if is_hopeless([result.failed for result in results]):
            break
        if len(wanted) > 1:
            show_progress("Window", number, len(wanted))
    if any(result.failed for result in results):
        raise FlytoMemoryError("the model gave no usable reply in two tries; check the model, then run this again")
    if not any(result.changes for result in results):
        if any(result.rejected for result in results):
            raise FlytoMemoryError("every change that the model proposed was refused, so nothing was saved")
        say("Already captured; nothing changed" if any(result.replayed for result in results) else "Nothing to save")


def _read(file: BinaryIO, folder: str) -> list[Exchange]:
    name = getattr(file, "name", "<stdin>")
    try:
        exchanges, damaged = read_transcript(file.read(), folder=folder)
    except InvalidEntry as error:
        raise InvalidEntry(f"{name}: {error}") from None
    if damaged:
        complain(
            "warning", f"{name}: skipped {len(damaged):,} unreadable line(s) or message(s), from number {damaged[0]}"
        )
    if not exchanges:
        complain("note", f"{name} holds no messages")
    return exchanges


def _windows(exchanges: list[Exchange], policy: str, mask: Mask) -> Iterator[list[Turn]]:
    """The groups of turns to capture. They go one by one, so that what was saved is shown if a later call fails."""
    for window in packed(exchanges, lambda exchange: size_of(exchange.turn)):
        if policy == "conversation" and any(exchange.saved for exchange in window):
            complain("note", f"skipped {len(window)} turn(s) in which the agent saved; --policy history reads them too")
        else:
            yield from windows(prepared((exchange.turn for exchange in window), mask))


def _show(result: CaptureResult, dry_run: bool) -> None:
    for reason in result.rejected:
        complain("warning", f"refused: {reason}")
    if dry_run:
        for change in result.changes:
            say("\n".join(_preview(change)))
        return
    stored = (entry for receipt in result.receipts for entry in receipt.entries)
    for change, entry in zip(result.changes, stored, strict=True):
        verb = f"Superseded {change.name} by" if isinstance(change, Supersede) else "Updated"
        say(line(f'{"Added" if isinstance(change, Add) else verb} "{entry.name}" ({entry.path})'))
    for warning in (warning for receipt in result.receipts for warning in receipt.warnings):
        complain("warning", warning)


def _preview(change: Proposal) -> Iterator[str]:
    entry = written_by(change)
    verb = f"supersede {change.name} by" if isinstance(change, Supersede) else type(change).__name__.lower()
    yield line(f'Would {verb} "{entry.name}" ({entry.type or "untyped"}): {entry.description}')
    yield from (f"  | {text}" for text in entry.content.splitlines())
