"""A query's terms, respelt where they are typos, with their weights across every store searched."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence

from flyto_memory.recall.analyser import analyse, stems
from flyto_memory.recall.source import Source

MOST_TERMS = 64
_QUERY_CHARS = 20_000
_RESPELT_WORDS = 8
_PUNCTUATION = ".,;:!?()\"'*`"


class Query:
    """`terms` is in the order typed; `frequency` says how many of the `docs` memories hold each."""

    def __init__(self, text: str, sources: Sequence[Source], ignore: Collection[str] = ()) -> None:
        self._sources = sources
        if len(text) > _QUERY_CHARS:
            # A long paste has its question at one end or the other.
            text = f"{text[: _QUERY_CHARS // 2]} {text[-_QUERY_CHARS // 2 :]}"
        words = [word for word in text.split() if word.strip(_PUNCTUATION).lower() not in ignore]
        self.terms = analyse(" ".join(words))
        states = [source.query(lambda index: index.state()) for source in sources]
        self.docs: int = sum(state["docs"] for state in states)
        self.mean_length: float = sum(state["length"] for state in states) / max(self.docs, 1) or 1.0
        self.frequency = self._frequencies(set(self.terms))
        self.respelt = self._respell(words)
        self.terms = [self.respelt.get(term, term) for term in self.terms]
        self.known = sorted((t for t in set(self.terms) if self.frequency[t]), key=lambda t: (self.frequency[t], t))
        del self.known[MOST_TERMS:]

    def idf(self, term: str) -> float:
        """Positive even when every memory holds the term. An unknown term counts as the rarest."""
        holders = self.frequency[term] or 1
        return math.log(1 + (max(self.docs - holders, 0) + 0.5) / (holders + 0.5))

    def _frequencies(self, terms: Collection[str]) -> Counter[str]:
        total: Counter[str] = Counter()
        for source in self._sources if terms else ():
            total.update(source.query(lambda index: index.frequencies(terms)))
        return total

    def _respell(self, words: list[str]) -> dict[str, str]:
        """Maps the term of each unknown word of five letters or more to the commonest term one edit away."""
        plain = [word for word in dict.fromkeys(w.strip(_PUNCTUATION).lower() for w in words) if word.isalpha()]
        plain = [word for word in plain if 5 <= len(word) <= 24 and word.isascii() and analyse(word)]
        unknown = [(word, term) for word, term in zip(plain, stems(plain), strict=True) if not self.frequency[term]]
        respelt = {}
        for word, term in unknown[:_RESPELT_WORDS]:
            if near := self._frequencies(set(stems(_one_edit_away(word)))):
                respelt[term] = best = max(near, key=lambda other: (near[other], other))
                self.frequency[best] = near[best]
        return respelt


def _one_edit_away(word: str) -> set[str]:
    edits: set[str] = set()
    for at in range(len(word) + 1):
        left, right = word[:at], word[at:]
        edits.update((left + right[1:], left + right[1:2] + right[:1] + right[2:]))
        for letter in "abcdefghijklmnopqrstuvwxyz":
            edits.update((left + letter + right, left + letter + right[1:]))
    return edits
