"""Prints what `search` and `recall` found. It is often piped to a model, so secrets are masked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from flyto_memory.cli.output import complain, match_to_json, say, say_json, say_match, say_table
from flyto_memory.cli.session import Session
from flyto_memory.core.entry import Match
from flyto_memory.core.events import Event
from flyto_memory.stores.inner import inner

_REASONS = {
    "match": "it matches",
    "selected": "the selector chose it",
    "not_selected": "the selector did not choose it",
    "over_limit": "better ones filled the limit",
    "low_score": "its score is under the minimum",
    "zero_score": "the scorer gave it 0",
    "weak_evidence": "too little evidence to show it unasked",
    "small_talk": "the prompt is small talk",
    "shadowed": "a nearer layer has a memory of this name",
    "expired": "it has expired",
    "filtered": "it does not pass the filters",
}


def say_matches(session: Session, matches: Sequence[Match], as_json: bool) -> None:
    mask = inner(session.workspace.store).mask
    if as_json:
        say_json([_masked(match_to_json(match), mask) for match in matches])
    else:
        for position, match in enumerate(matches):
            if position:
                say()
            say_match(match, mask(match.entry.name), mask(match.entry.description))
    if not matches:
        session.note_if_empty()


def say_trace(session: Session, events: Sequence[Event], beside_json: bool) -> None:
    """A table after the matches. Beside JSON it goes to stderr, so that stdout stays one array."""
    mask, rows = inner(session.workspace.store).mask, []
    for data in (event.data for event in events):
        place = mask(": ".join(filter(None, (data["layer"], data["path"]))))
        # Rounded down, or one that just fell short would seem to have had enough.
        evidence = "" if data["evidence"] is None else f" (evidence {int(data['evidence'] * 100) / 100:.2f}, needs 1)"
        why = _REASONS.get(data["reason"], data["reason"]) + evidence
        rows.append(("kept" if data["kept"] else "dropped", f"score {data['score']:.2f}", place, why))
    if not rows:
        complain("note", "there were no candidates: no memory holds a telling word of that text")
    elif beside_json:
        for row in rows:
            complain("note", ", ".join(row))
    else:
        if any(event.data["kept"] for event in events):
            say()
        say_table(rows)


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
