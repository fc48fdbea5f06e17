"""Says why a memory matched a query, in the memory's own words, so that no word of the prompt is passed on."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from flyto_memory.core.entry import Entry
from flyto_memory.core.escaping import one_line
from flyto_memory.recall.excerpt import words_found

_MOST_WORDS = 6


def reasons_for(
    entry: Entry, excerpt: str, weights: Mapping[str, float], mask: Callable[[str], str]
) -> tuple[str, ...]:
    """The cue that holds most of the weighted terms, and the weightiest words that give them. `excerpt` is masked."""
    head = mask("\n".join([entry.name, entry.description, *entry.tags]))
    cues = mask("\n".join(entry.recall_when)).splitlines()
    reasons = []
    held = {cue: sum(map(weights.__getitem__, words_found(cue, weights))) for cue in cues}
    if any(held.values()):
        reasons.append(f'cue "{one_line(max(held, key=held.__getitem__), 120)}"')
    words = words_found("\n".join([head, *cues, excerpt]), weights)
    if ranked := [*dict.fromkeys(words[term] for term in sorted(words, key=lambda term: -weights[term]))]:
        reasons.append("words: " + ", ".join(ranked[:_MOST_WORDS]))
    return tuple(reasons)
