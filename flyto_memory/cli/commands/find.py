"""The commands that find memories: `search` and `recall`."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from flyto_memory.cli.matches import say_matches, say_trace
from flyto_memory.cli.parameters import filter_options, json_option, read_stdin
from flyto_memory.cli.session import Session
from flyto_memory.core.events import Event

_explain_option = click.option("--explain", is_flag=True, help="Also say why each candidate was kept or dropped.")


def _text(words: tuple[str, ...]) -> str:
    return read_stdin() if words == ("-",) else " ".join(words)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Treats SIGTERM as Ctrl-C, so that a scorer or model in a process group of its own is stopped too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@click.command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most to print.")
@filter_options
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.0, help="Drop weaker matches.")
@_explain_option
@json_option
@click.pass_obj
@_unwinding_on_sigterm()
def search_command(session: Session, /, query: tuple[str, ...], explain: bool, as_json: bool, **arguments: Any) -> None:
    """Print the best matches for any text, however weak."""
    events: list[Event] = []
    matches = session.existing().store.search(_text(query), trace=events.append if explain else None, **arguments)
    say_matches(session, matches, as_json)
    if explain:
        say_trace(session, events, as_json)


@click.command("recall")
@click.argument("prompt", nargs=-1, required=True)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=5, show_default=True, help="The most to print.")
@_explain_option
@json_option
@click.pass_obj
@_unwinding_on_sigterm()
def recall_command(session: Session, prompt: tuple[str, ...], limit: int, explain: bool, as_json: bool) -> None:
    """Print the memories that matter for a prompt, or nothing.

    A PROMPT of - is read from standard input.
    """
    events: list[Event] = []
    store = session.existing().store
    matches = store.find_relevant(_text(prompt), limit=limit, trace=events.append if explain else None)
    say_matches(session, matches, as_json)
    if explain:
        say_trace(session, events, as_json)
