"""The `RelevanceScorer` protocol, the scorers that need nothing installed, and how a store calls any scorer."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Protocol, Self, runtime_checkable

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.names import fold
from flyto_memory.recall.candidates import Inquiry, Scores
from flyto_memory.recall.plugins.call_context import PartFailed, reason_of, surrounded_by
from flyto_memory.recall.plugins.loose_entries import LooseEntries
from flyto_memory.recall.ranking import Key

MOST_SCORED = 5000
_DESCRIPTION_WEIGHT, _NAME_WEIGHT = 0.7, 0.3
_QUERY_WORDS = 256


@runtime_checkable
class RelevanceScorer(Protocol):
    """Says how well each memory answers a query. If it has a `close` method, closing the store calls it."""

    @property
    def name(self) -> str:
        """What events, and `CompositeScorer.remove`, call it."""

    def score(self, query: str, entries: Sequence[Entry]) -> Sequence[float]:
        """One value from 0 to 1 for each entry, in the same order. 0 leaves the entry out."""


def checked_scorer(scorer: RelevanceScorer) -> RelevanceScorer:
    if isinstance(scorer, type) or not isinstance(scorer, RelevanceScorer):
        raise ConfigError("a scorer is an object with name and score(query, entries); FunctionScorer wraps a function")
    return scorer


def bounded(value: float) -> float:
    number = float(value)
    return 0.0 if math.isnan(number) else min(max(number, 0.0), 1.0)


def scores_of(scorer: RelevanceScorer, inquiry: Inquiry) -> Scores | None:
    """Runs any scorer over an inquiry's memories. When it fails, this warns and returns None."""
    try:
        with surrounded_by(inquiry):
            # Our own scorers read the search index directly, unless a subclass has replaced `score`.
            if isinstance(scorer, IndexScorer | CompositeScorer) and type(scorer).score in _OWN_METHODS:
                return scorer._scores(inquiry)  # noqa: SLF001 - a public method would join the released classes
            entries = inquiry.entries(list(islice(inquiry.everything(), MOST_SCORED)))
            values = _values(scorer, inquiry.query.text, list(entries.values()))
            scores = dict(zip(entries, values, strict=True))
            return Scores(scores, {}, outside=scores)
    except Exception as error:
        inquiry.report("scorer.failed", "warning", scorer=scorer.name, reason=reason_of(error))
        return None


def _values(scorer: RelevanceScorer, query: str, entries: Sequence[Entry]) -> list[float]:
    values = [bounded(value) for value in scorer.score(query, entries)] if entries else []
    if len(values) != len(entries):
        raise PartFailed(f"the scorer gave {len(values)} scores for {len(entries)} memories")
    return values


class IndexScorer:
    """The base of the scorers that work from the search index, and so see every memory without reading a file."""

    def __init__(self) -> None:
        self._loose = LooseEntries()

    def _scores(self, inquiry: Inquiry) -> Scores:
        return Scores({hit.key: hit.score for hit in inquiry.hits}, {})

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        with self._loose.asking(query, entries, prompt=False) as (inquiry, keys):
            values = self._scores(inquiry).values
        return [values.get(key, 0.0) for key in keys]

    def close(self) -> None:
        self._loose.close()


class BM25Scorer(IndexScorer):
    """The ranking that a store has by default."""

    name = "bm25"


class FunctionScorer:
    """Makes a scorer of `function(query, entry)`. Its name is the function's, unless one is given."""

    def __init__(self, function: Callable[[str, Entry], float], *, name: str | None = None) -> None:
        if not callable(function):
            raise ConfigError("FunctionScorer takes a function of (query, entry) that returns a number from 0 to 1")
        self._function = function
        self.name: str = name or str(getattr(function, "__name__", "function"))

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        return [bounded(self._function(query, entry)) for entry in entries]


class TextScorer:
    """The share of the query's words in the description (0.7) and the name (0.3). A part of a word counts half."""

    name = "text"

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        words = list(dict.fromkeys(_words(query)))[:_QUERY_WORDS]
        return [
            _DESCRIPTION_WEIGHT * _overlap(words, entry.description) + _NAME_WEIGHT * _overlap(words, entry.name)
            for entry in entries
        ]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def _overlap(words: list[str], text: str) -> float:
    held = set(_words(text))
    parts = [word for word in held if _is_telling(word)]

    def credit(word: str) -> float:
        if word in held:
            return 1.0
        return 0.5 if _is_telling(word) and any(word in part or part in word for part in parts) else 0.0

    return sum(map(credit, words)) / max(len(words), 1)


def _is_telling(word: str) -> bool:
    """Whether it means anything to find this inside another word: "a" and "in" are inside most."""
    return len(word) > (2 if word.isascii() else 1)


class SubstringScorer:
    """1 where the whole query is in the name, description or body, in any letter case; otherwise 0."""

    name = "substring"

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        needle = fold(query.strip())
        return [
            float(bool(needle) and any(needle in fold(text) for text in (entry.name, entry.description, entry.content)))
            for entry in entries
        ]


class CompositeScorer:
    """The weighted mean of (scorer, weight) pairs. In a store, one that fails is reported and the others decide."""

    def __init__(self, scorers: Iterable[tuple[RelevanceScorer, float]] = (), *, name: str = "composite") -> None:
        self.name = name
        self._parts: tuple[tuple[RelevanceScorer, float], ...] = ()
        try:
            pairs = [(scorer, weight) for scorer, weight in scorers]
        except (TypeError, ValueError):
            raise ConfigError("CompositeScorer takes a list of pairs, such as [(BM25Scorer(), 2)]") from None
        for scorer, weight in pairs:
            self.add(scorer, weight)

    def add(self, scorer: RelevanceScorer, weight: float = 1.0) -> Self:
        if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
            raise ConfigError(f"a scorer's weight is a number from 0 up, not {weight!r}")
        self._parts += ((checked_scorer(scorer), weight),)
        return self

    def remove(self, name: str) -> bool:
        """Takes out each scorer of this name, without closing it, and says whether there was one."""
        before, self._parts = self._parts, tuple(part for part in self._parts if part[0].name != name)
        return len(self._parts) < len(before)

    def score(self, query: str, entries: Sequence[Entry]) -> list[float]:
        parts = [(_values(scorer, query, entries), weight) for scorer, weight in self._parts if weight]
        total = sum(weight for _, weight in parts) or 1.0
        return [bounded(sum(values[at] * weight for values, weight in parts) / total) for at in range(len(entries))]

    def _scores(self, inquiry: Inquiry) -> Scores | None:
        asked = [(scores_of(scorer, inquiry), weight) for scorer, weight in self._parts if weight]
        parts = [(scores, weight) for scores, weight in asked if scores is not None]
        if asked and not parts:
            return None
        similarity = {key: cosine for scores, _ in parts for key, cosine in scores.similarity.items()}
        outside = [(scores.outside, weight) for scores, weight in parts if scores.outside is not None]
        values = _mean([(scores.values, weight) for scores, weight in parts])
        return Scores(values, similarity, _mean(outside) if outside else None)

    def close(self) -> None:
        for scorer, _ in self._parts:
            if close := getattr(scorer, "close", None):
                close()


def _mean(parts: Sequence[tuple[dict[Key, float], float]]) -> dict[Key, float]:
    total = sum(weight for _, weight in parts)
    mean: dict[Key, float] = {}
    for values, weight in parts:
        for key, value in values.items():
            mean[key] = min(mean.get(key, 0.0) + value * (weight / total), 1.0)
    return mean


_OWN_METHODS = (IndexScorer.score, CompositeScorer.score)
