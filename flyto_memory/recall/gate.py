"""The silence gate: decides which hits have enough evidence to be put in front of a model unasked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from flyto_memory.recall.analyser import is_unspaced
from flyto_memory.recall.query import Query
from flyto_memory.recall.ranking import Hit

_ENOUGH_EVIDENCE = 1.3
_SHARE_OF_TOP = 0.7
_CLOSE = 3


def admitted(query: Query, hits: Sequence[Hit]) -> list[Hit]:
    """The hits to keep, in order."""
    if not hits:
        return []
    terms = _units(query)
    rarest = query.idf("")
    weights = {term: query.idf(term) / rarest for term in terms}
    scale = math.sqrt(sum(weights.values())) or 1.0
    kept = []
    for hit in hits:
        if hit.score < _SHARE_OF_TOP * hits[0].score:
            break
        in_header = weights.keys() & hit.candidate.head.split()
        evidence = sum(weights.get(term, 0) for term in hit.counts) + sum(weights[term] for term in in_header)
        evidence += 0.5 * min(2, _close_pairs(terms, hit))
        if evidence / scale >= _ENOUGH_EVIDENCE or (in_header and 2 * len(in_header) >= len(weights)):
            kept.append(hit)
    return kept


def _units(query: Query) -> list[str]:
    """The query's terms, with unspaced script counted only as pairs that do not overlap."""
    units: list[str] = []
    for term in query.terms:
        overlaps = units and is_unspaced(term[0]) and units[-1][-1] == term[0]
        if not is_unspaced(term[0]) or (len(term) == 2 and not overlaps and query.frequency[term]):
            units.append(term)
    return units


def _close_pairs(terms: list[str], hit: Hit) -> int:
    wanted = {frozenset(pair) for pair in pairwise(terms) if pair[0] != pair[1]}
    text = f"{hit.candidate.head} {hit.candidate.body}".split()
    places = [(at, term) for at, term in enumerate(text) if term in hit.counts]
    return len(wanted & {frozenset((a, b)) for (here, a), (there, b) in pairwise(places) if there - here <= _CLOSE})
