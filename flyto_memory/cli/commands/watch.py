"""The `watch` command."""

from __future__ import annotations

import contextlib
import signal

import click

from flyto_memory.cli.advice import advice_for
from flyto_memory.cli.output import complain
from flyto_memory.cli.parameters import layer_option
from flyto_memory.cli.session import Session
from flyto_memory.cli.sync_report import say_result
from flyto_memory.workspace.watch import POLL_SECONDS, Started, follow


@click.command("watch")
@click.option(
    "--interval",
    type=click.FloatRange(min=0.1, max=86_400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often to pull when nothing changes here.",
)
@layer_option
@click.pass_obj
def watch_command(session: Session, interval: float, layer: str | None) -> None:
    """Sync hand edits as they happen, and keep MEMORY.md current.

    It runs until Ctrl-C. A sync that fails is reported, and tried again.
    """
    stores = session.existing().layers(layer)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(follow(stores, interval)) as reports:
        for name, news in reports:
            label = f"{name}: " if len(stores) > 1 else ""
            if isinstance(news, Started):
                if error := news.no_events:
                    complain("warning", f"{label}no change events ({error.strerror}); looking every {POLL_SECONDS:g} s")
                complain("note", f"watching {stores[name].dir}")
            elif isinstance(news, Exception):
                complain("warning", label + advice_for(news))
            else:
                say_result(news, label, folder=stores[name].dir)
