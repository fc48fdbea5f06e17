"""A query's terms, respelt where they are typos, with their weights across every store searched."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise

from flyto_memory.recall.source import Source
from flyto_memory.recall.text.analyser import analyse, is_unspaced, stems
from flyto_memory.recall.text.english import EVERYDAY, VARIANTS
from flyto_memory.recall.text.small_talk import FILLER

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_LONG = 8

MOST_TERMS = 64
_QUERY_CHARS = 20_000
_RESPELT_WORDS = 8
_PUNCTUATION = ".,;:!?()\"'*`"
_VAGUE = 0.5  # the worth of an everyday word, a small number, or a guess at what was meant
_IDF_FLOOR = 0.4


def shortened(text: str) -> str:
    """Cuts the middle out of a very long text: a paste has its question at one end or the other."""
    return text if len(text) <= _QUERY_CHARS else f"{text[: _QUERY_CHARS // 2]} {text[-_QUERY_CHARS // 2 :]}"


def is_vague(term: str) -> bool:
    return term in _everyday_terms() or (term.isascii() and len(term) <= 1 + term.isdigit())


@cache
def _everyday_terms() -> frozenset[str]:
    return frozenset(stems(EVERYDAY.split()))


class Query:
    """The terms of a search or a prompt. Unknown words are respelt: in a prompt, only those that are likely typos.

    `worth` is what each term says whatever the store holds, `frequency` how many of the `docs` memories hold it, and
    `weights` the two together, for the rarest of the terms that some memory holds, rarest first.
    """

    def __init__(self, text: str, sources: Sequence[Source], *, prompt: bool = False) -> None:
        self._sources = sources
        self.text = shortened(text)
        if "\x1b" in self.text:
            # In a pasted log, the end of a colour code would stick to the word after it.
            self.text = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", self.text)
        words = [word for word in self.text.split() if not prompt or word.strip(_PUNCTUATION).lower() not in FILLER]
        states = [source.query(lambda index: index.state()) for source in sources]
        self.docs: int = sum(state["docs"] for state in states)
        self.mean_length: float = sum(state["length"] for state in states) / max(self.docs, 1)
        self.worth: dict[str, float] = {}
        terms = [term for word in words for term in self._read(word)]
        self.frequency = self._frequencies(self.worth)
        respelt = self._respell(words, guess=not prompt)
        self.phrases = {
            frozenset(pair)
            for pair in pairwise(respelt.get(term, term) for term in terms if not is_unspaced(term[0]))
            if pair[0] != pair[1]
        }
        known = sorted(filter(self.frequency.get, self.worth), key=lambda term: (self.frequency[term], term))
        self.weights = {term: self._weight(term) for term in known[:MOST_TERMS]}
        self.unknown = [term for term in self.worth if not self.frequency[term]][:MOST_TERMS]
        self.total = sum(self.weights.values()) + _VAGUE * sum(map(self._weight, self.unknown))

    def _read(self, word: str) -> list[str]:
        terms = analyse(word)
        # A path or an identifier gives many terms, but is one thing said.
        share = min(1.0, 2 / max(sum(not is_unspaced(term[0]) for term in terms), 1)) ** 0.7
        for term in terms:
            self._add(term, 1.0 if is_unspaced(term[0]) else share)
        return terms

    def _add(self, term: str, worth: float) -> None:
        self.worth[term] = max(self.worth.get(term, 0.0), worth * (_VAGUE if is_vague(term) else 1.0))

    def _weight(self, term: str) -> float:
        """A term's worth times its rarity, which stays above 0 for a term in every memory. Unknown counts as rarest."""
        holders = self.frequency[term] or 1
        return self.worth[term] * (_IDF_FLOOR + math.log(1 + (max(self.docs - holders, 0) + 0.5) / (holders + 0.5)))

    def _frequencies(self, terms: Collection[str]) -> Counter[str]:
        total: Counter[str] = Counter()
        for source in self._sources if terms else ():
            total.update(source.query(lambda index: index.frequencies(terms)))
        return total

    def _respell(self, words: list[str], guess: bool) -> dict[str, str]:
        """Puts the commonest near term in the place of each word that no memory holds."""
        unknown = {}
        for word in dict.fromkeys(word.strip(_PUNCTUATION).lower() for word in words):
            if 4 <= len(word) <= 24 and word.isascii() and word.isalpha() and word not in FILLER:
                for term in analyse(word):
                    if term in self.worth and not self.frequency[term] and not is_vague(term):
                        unknown[term] = word
        respelt = {}
        for term, word in list(unknown.items())[:_RESPELT_WORDS]:
            for near, worth in self._near(word, guess):
                if near:
                    respelt[term] = best = max(near, key=lambda other: (near[other], other))
                    self.frequency[best] = near[best]
                    self._add(best, worth)
                    del self.worth[term]
                    break
        return respelt

    def _near(self, word: str, guess: bool) -> Iterator[tuple[Counter[str], float]]:
        def held(words: set[str]) -> Counter[str]:
            return self._frequencies(set(stems(VARIANTS.get(word, word) for word in words)))

        slips = likely_slips(word)
        yield held(slips), 1.0
        if guess:
            if len(word) > 4:
                yield held(one_edit_away(word) - slips), _VAGUE
            completions = (source.query(lambda index: index.completions(word)) for source in self._sources)
            yield sum(completions, Counter()), _VAGUE


def likely_slips(word: str) -> set[str]:
    """The words that `word` may be a typo for: two letters swapped, one left out or doubled, or a neighbouring key.

    Any other edit of a short word mostly gives another real word ("sleep", "sweep"), and not the one that was meant.
    """
    if len(word) >= _LONG:
        return one_edit_away(word)
    words = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    for at in range(1, len(word)) if len(word) > 4 else ():
        left, right, key = word[:at], word[at:], _KEYBOARD.index(word[at])
        words.update(left + letter + right for letter in _LETTERS)
        words.update(left + letter + right[1:] for letter in _KEYBOARD[max(key - 1, 0) : key + 2].strip())
        if left[-1] == right[0]:
            words.add(left + right[1:])
    return words


def one_edit_away(word: str) -> set[str]:
    words: set[str] = set()
    for at in range(len(word) + 1):
        left, right = word[:at], word[at:]
        words.update((left + right[1:], left + right[1:2] + right[:1] + right[2:]))
        for letter in _LETTERS:
            words.update((left + letter + right, left + letter + right[1:]))
    return words
