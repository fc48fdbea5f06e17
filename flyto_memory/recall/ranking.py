"""Takes candidates from each store's index and ranks them together with BM25."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, count, islice, pairwise, repeat
from typing import NamedTuple

from flyto_memory.recall.query import Query, is_vague
from flyto_memory.recall.search_index import Candidate
from flyto_memory.recall.source import Accept, Source
from flyto_memory.recall.text.analyser import analyse_as

Key = tuple[int, str]
"""A position in the list of sources, and a path there. Two layers may hold the same path."""

FINALISTS = 20
_K1, _B = 0.9, 0.4
# Among one-line memories, an ordinary note of a few paragraphs must not pass for a rambling one.
_LEAST_MEAN_LENGTH = 60
_CANDIDATES = 50
_POSTINGS = 1000
_COVERAGE_BONUS, _HEADER_BONUS, _NAME_BONUS, _PHRASE_BONUS = 0.3, 0.05, 0.2, 0.3
_CLOSE = 3
_LONG, _FEW_FORMS, _USES = 100_000, 30, 50


class Overlap(NamedTuple):
    """What a memory shares with a query. `phrases` are pairs of terms that are close together in both.

    For a memory with cues, `parts` divides `header`: what the name and description share, and what each cue does.
    `said` then has what the name and each cue share, with how much of that name or cue it is, from 0 to 1.
    """

    counts: Counter[str]
    length: int = 0
    header: Sequence[str] = ()
    name: Sequence[str] = ()
    phrases: Sequence[frozenset[str]] = ()
    parts: Sequence[Sequence[str]] = ()
    said: Sequence[tuple[Sequence[str], float]] = ()


class Hit(NamedTuple):
    score: float
    source: int
    candidate: Candidate
    overlap: Overlap

    @property
    def key(self) -> Key:
        return self.source, self.candidate.path


def best_first(hit: Hit) -> tuple[float, int, float, str]:
    return -hit.score, hit.source, -(hit.candidate.updated or 0), hit.candidate.path


def rank(query: Query, sources: Sequence[Source], limit: int, now: float, accept: Accept | None = None) -> list[Hit]:
    """The memories that share terms with the query, best first, with scores from 0 to 1."""
    wanted = max(_CANDIDATES, min(limit, query.docs))

    def gather(terms: list[str]) -> list[tuple[int, Candidate]]:
        forms = query.forms_of(terms)
        return [
            (position, candidate)
            for position, source in enumerate(sources)
            for candidate in source.query(lambda index: index.candidates(forms, wanted, now, accept))
        ]

    rare = _within_budget(query)
    found = gather(rare)
    if len(found) < limit and len(rare) < len(query.weights):
        found = gather(list(query.weights))
    hits = sorted((_scored(query, *item, _counted(query, item[1])) for item in found), key=best_first)
    cut = max(FINALISTS, limit)
    # Bonuses for the header and for phrases only add to a score, so the other hits stay below the finalists.
    finalists = (_scored(query, hit.source, hit.candidate, _located(query, hit)) for hit in hits[:cut])
    return sorted(finalists, key=best_first) + hits[cut:]


def _within_budget(query: Query) -> list[str]:
    """The rarest terms. The common ones cost most to look up and say least; they still count in the score."""
    terms, spent = list(query.weights), 0
    for position, term in enumerate(terms):
        spent += query.frequency[term]
        if position and spent > max(_POSTINGS, query.docs // 10):
            return terms[:position]
    return terms


def _counted(query: Query, candidate: Candidate) -> Overlap:
    text = f"{candidate.head} {candidate.head} {candidate.body}"
    if len(text) < _LONG or len(query.forms) > _FEW_FORMS:
        terms = text.split()
        return Overlap(Counter(filter(None, map(query.forms.get, terms))), len(terms))
    # The same counts, with no object made for each word. Each word gets two spaces, so that neighbours share none.
    text, counts = f" {text.strip()} ".replace(" ", "  "), Counter[str]()
    for form, term in query.forms.items():
        counts[term] += text.count(f" {form} ")
    return Overlap(+counts, text.count(" ") // 2 - 1)


def _stretches(body: str, forms: Iterable[str]) -> str:
    """A body in which to look for phrases. Of a long one, only the words around the first uses of each form."""
    if len(body) < _LONG:
        return body
    body = f" {body} "
    places = (found.start() for form in forms for found in islice(re.finditer(f" {re.escape(form)} ", body), _USES))
    # A piece of a word at either end is left out, and the dots keep two stretches from making a phrase.
    return (" ." * _CLOSE + " ").join(" ".join(body[max(at - 100, 0) : at + 150].split(" ")[1:-1]) for at in places)


def _located(query: Query, hit: Hit) -> Overlap:
    counts, head = hit.overlap.counts, [*map(query.forms.get, hit.candidate.head.split(), repeat(""))]
    header = sorted(counts.keys() & head)
    name = sorted(counts.keys() & query.shared_with(hit.candidate.name)) if header else []
    phrases = []
    if any(phrase <= counts.keys() for phrase in query.phrases):
        body = _stretches(hit.candidate.body, query.forms_of(counts))
        terms = [*head, *map(query.forms.get, body.split(), repeat(""))]
        places = compress(count(), map(counts.__contains__, terms))
        close = {frozenset((terms[here], terms[there])) for here, there in pairwise(places) if there - here <= _CLOSE}
        phrases = sorted(close & query.phrases, key=sorted)
    cues = [cue.split() for cue in hit.candidate.cues.splitlines()]
    if not cues:
        return Overlap(counts, hit.overlap.length, header, name, phrases)
    in_cues = [sorted(counts.keys() & map(query.forms.get, cue, repeat(""))) for cue in cues]
    parts = [sorted(counts.keys() & head[: len(head) - sum(map(len, cues))]), *in_cues]
    wholes = [analyse_as(hit.candidate.name, None) if name else [], *cues]
    said = [(part, _share_of(part, whole)) for part, whole in zip([name, *in_cues], wholes, strict=True) if part]
    return Overlap(counts, hit.overlap.length, header, name, phrases, parts, said)


def _share_of(part: Sequence[str], whole: Sequence[str]) -> float:
    """How much of a phrase some of its terms are. An everyday word counts half."""
    some, total = (sum(2 - is_vague(term) for term in set(terms)) for terms in (part, whole))
    return some / max(some, total)


def _scored(query: Query, source: int, candidate: Candidate, overlap: Overlap) -> Hit:
    weight = query.weights.__getitem__
    norm = _K1 * (1 - _B + _B * overlap.length / max(query.mean_length, _LEAST_MEAN_LENGTH))
    score = sum(weight(term) * times / (times + norm) for term, times in overlap.counts.items())
    score += _HEADER_BONUS * sum(map(weight, overlap.header)) + _NAME_BONUS * sum(map(weight, overlap.name))
    score *= 1 + _COVERAGE_BONUS * len(overlap.counts) / len(query.weights)
    score += _PHRASE_BONUS * sum(min(map(weight, phrase)) for phrase in overlap.phrases)
    return Hit(math.tanh(score / query.total), source, candidate, overlap)
