"""The part of a memory that shows why it matched."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from itertools import takewhile

from flyto_memory.core.escaping import one_line
from flyto_memory.core.secrets.stretch import LONG, masked_stretch
from flyto_memory.recall.text.analyser import is_unspaced, stems
from flyto_memory.recall.text.english import VARIANTS
from flyto_memory.recall.text.languages.language import plain

_WIDTH = 200
_AROUND = 1000
_PLACES = 8
_FOLDED_CHARS = 20_000


def excerpt(body: str, header: str, weights: Mapping[str, float], width: int = _WIDTH) -> str:
    """The stretch of `body` richest in the weighted terms, on one line; `header` when only that holds any."""
    places = _places(body, weights)
    text = body
    if not places and (in_header := _places(header, weights)):
        text, places = header, in_header
    best = _richest(places, weights, width * 3 // 4)
    start = max(0, min(best - width // 5, len(text) - width))
    if start:
        start = max(start, text.find(" ", start, best) + 1, text.rfind("\n", start, best) + 1)
    end = start + width
    if end < len(text) and (space := text.rfind(" ", end - 20, end)) > 0:
        end = space
    return ("…" if start else "") + one_line(text[start:end]) + ("…" if end < len(text) else "")


def masked_excerpt(body: str, header: str, weights: Mapping[str, float], mask: Callable[[str], str]) -> str:
    """`excerpt` with secrets masked. Of a long body, only the stretch around the best place is read for them."""
    best = _richest(_places(body, weights), weights, _WIDTH * 3 // 4) if len(body) > LONG else 0
    return excerpt(masked_stretch(body, best - _AROUND, best + _AROUND, mask), mask(header), weights)


def words_found(text: str, terms: Mapping[str, float]) -> dict[str, str]:
    """For each of the terms that a short text holds, the first word that gives it."""
    words: dict[str, str] = {}
    for at, term in _places(text, terms):
        is_word = term.isalpha() and not is_unspaced(term[0])
        word = "".join(takewhile(str.isalpha, text[at : at + _WIDTH])) if is_word else text[at : at + len(term)]
        words.setdefault(term, one_line(word))
    return words


def _richest(places: list[tuple[int, str]], weights: Mapping[str, float], reach: int) -> int:
    """The first place from which `reach` characters hold the most weight in distinct terms."""
    inside = dict.fromkeys(weights, 0)
    best = end = 0
    worth = most = 0.0
    for start, leaving in places:
        while end < len(places) and places[end][0] < start + reach:
            term = places[end][1]
            worth += 0 if inside[term] else weights[term]
            inside[term] += 1
            end += 1
        # The margin keeps rounding in the running sum from breaking a tie.
        if worth > most + 1e-9:
            best, most = start, worth
        inside[leaving] -= 1
        worth -= 0 if inside[leaving] else weights[leaving]
    return best


def _places(text: str, weights: Mapping[str, float]) -> list[tuple[int, str]]:
    """Where each term starts a word. A stem is nearly always a prefix, but for its last letter: "queri", "query"."""
    lower, places = text.lower(), []
    # A term has no accents. They are taken off the text only if every place stays where it was.
    if len(text) < _FOLDED_CHARS and len(folded := plain(lower.replace("ß", "s"))) == len(lower):
        lower = folded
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
