"""Prints what `search` and `recall` found. It is often piped to a model, so secrets are masked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from flyto_memory.cli.output import match_to_json, say, say_json, say_match
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import Match


def say_matches(session: Session, matches: Sequence[Match], as_json: bool) -> None:
    mask = session.workspace.store._mask
    if as_json:
        say_json([_masked(match_to_json(match), mask) for match in matches])
    else:
        for position, match in enumerate(matches):
            if position:
                say()
            say_match(match, mask(match.entry.name), mask(match.entry.description))
    if not matches:
        session.note_if_empty()


def _masked(value: Any, mask: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, mask, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, mask, key) for item in value]
    if not isinstance(value, str):
        return value
    # Some values are secret only for the key that they are under.
    label = f"{key}: "
    return mask(label + value)[len(label) :] if mask(label) == label else mask(value)
