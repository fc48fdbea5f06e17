"""The part of a memory that shows why it matched."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from flyto_memory.core.escaping import one_line
from flyto_memory.recall.analyser import is_unspaced, stems
from flyto_memory.recall.english import VARIANTS

_WIDTH = 200
_PLACES = 8


def excerpt(body: str, header: str, weights: Mapping[str, float], width: int = _WIDTH) -> str:
    """The stretch of `body` richest in the weighted terms, on one line; `header` when only that holds any."""
    places = _places(body, weights)
    text = body
    if not places and (in_header := _places(header, weights)):
        text, places = header, in_header
    reach = width * 3 // 4

    def worth(start: int) -> float:
        return sum(weights[term] for term in {term for at, term in places if start <= at < start + reach})

    best = max((at for at, _ in places), key=worth, default=0)
    start = max(0, min(best - width // 5, len(text) - width))
    if start:
        start = max(start, text.find(" ", start, best) + 1, text.rfind("\n", start, best) + 1)
    end = start + width
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) > 0:
        end = space
    return "…" * (start > 0) + one_line(text[start:end]) + "…" * (end < len(text))


def _places(text: str, weights: Mapping[str, float]) -> list[tuple[int, str]]:
    """Where each term starts a word. A stem is nearly always a prefix, but for its last letter: "queri", "query"."""
    lower, places = text.lower(), []
    needles = [(term[:-1] if len(term) > 3 and term[-1] in "ie" else term, term) for term in weights]
    for needle, term in needles + [variant for variant in _variants() if variant[1] in weights]:
        at, found = lower.find(needle), 0
        while at >= 0 and found < _PLACES:
            if not at or not lower[at - 1].isalnum() or is_unspaced(needle[0]) or text[at : at + 1].isupper():
                places.append((at, term))
                found += 1
            at = lower.find(needle, at + len(needle))
    return sorted(places)


@cache
def _variants() -> list[tuple[str, str]]:
    return list(zip(VARIANTS, stems(VARIANTS.values()), strict=True))
