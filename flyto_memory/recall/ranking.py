"""Takes candidates from each store's index and ranks them together with BM25."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flyto_memory.recall.index import Candidate
from flyto_memory.recall.query import Query
from flyto_memory.recall.source import Accept, Source

_K1, _B = 0.9, 0.4
_CANDIDATES = 50
_POSTINGS = 2000
_COVERAGE_BONUS = 0.3


class Hit(NamedTuple):
    """`source` is a position in the list of sources. `counts` has the query's terms that the memory holds."""

    score: float
    source: int
    candidate: Candidate
    counts: Counter[str]


def rank(query: Query, sources: Sequence[Source], limit: int, now: float, accept: Accept | None = None) -> list[Hit]:
    """Best first, with scores from 0 to 1."""
    count = max(_CANDIDATES, limit)

    def gather(terms: list[str]) -> list[tuple[int, Candidate]]:
        return [
            (position, candidate)
            for position, source in enumerate(sources)
            for candidate in source.query(lambda index: index.candidates(terms, count, now, accept))
        ]

    rare = _within_budget(query)
    found = gather(rare)
    if len(found) < limit and len(rare) < len(query.known):
        found = gather(query.known)
    weights = {term: query.idf(term) for term in query.known}
    hits = [_score(query, weights, position, candidate) for position, candidate in found]
    hits.sort(key=lambda hit: (-hit.score, hit.source, -hit.candidate.updated, hit.candidate.path))
    return hits


def _within_budget(query: Query) -> list[str]:
    """The rarest terms. The common ones cost most to look up and say least; they still count in the score."""
    spent = 0
    for position, term in enumerate(query.known):
        spent += query.frequency[term]
        if position and spent > max(_POSTINGS, query.docs // 10):
            return query.known[:position]
    return query.known


def _score(query: Query, weights: dict[str, float], source: int, candidate: Candidate) -> Hit:
    terms = f"{candidate.head} {candidate.head} {candidate.body}".split()
    counts = Counter(filter(weights.__contains__, terms))
    norm = _K1 * (1 - _B + _B * len(terms) / query.mean_length)
    score = sum(weights[term] * count / (count + norm) for term, count in counts.items()) / sum(weights.values())
    bonus = (1 + _COVERAGE_BONUS * len(counts) / len(weights)) / (1 + _COVERAGE_BONUS)
    return Hit(score * bonus, source, candidate, counts)
