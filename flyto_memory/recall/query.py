"""A query's terms, respelt where they are typos, with their weights across every store searched."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from flyto_memory.recall.search_index import SearchIndex
from flyto_memory.recall.source import Source
from flyto_memory.recall.text.analyser import analyse_as, is_unspaced, pieces, stems, word_terms
from flyto_memory.recall.text.english import EVERYDAY, VARIANTS
from flyto_memory.recall.text.languages import detect
from flyto_memory.recall.text.languages.language import TAG, TAG_LENGTH, Language, bare, plain
from flyto_memory.recall.text.small_talk import FILLER
from flyto_memory.recall.text.spelling import SHARED_START, are_kin, likely_slips, one_edit_away, other_forms

MOST_TERMS = 64
_QUERY_CHARS = 20_000
_RESPELT_WORDS = 8
_PUNCTUATION = ".,;:!?()\"'*`"
_VAGUE = 0.5  # the worth of an everyday word, a small number, or a guess at what was meant
_KIN = 0.8
_MOSTLY_KNOWN = 0.65
_IDF_FLOOR = 0.4
# These write a compound as one word. Finding a word at the end of one means reading all the language's terms.
_COMPOUNDING = ("#da", "#de", "#et", "#fi", "#hu", "#nl", "#no", "#sv")
_COMPOUND_PART, _COMPOUND_MEMORIES = 5, 1000


def shortened(text: str) -> str:
    """Cuts the middle out of a very long text: a paste has its question at one end or the other."""
    return text if len(text) <= _QUERY_CHARS else f"{text[: _QUERY_CHARS // 2]} {text[-_QUERY_CHARS // 2 :]}"


@lru_cache(maxsize=4096)
def is_vague(term: str) -> bool:
    if term[0] == TAG:
        return len(bare(term)) < 2 or term in _vague_terms(term[:TAG_LENGTH])
    return term in _everyday_terms() or (term.isascii() and len(term) <= 1 + term.isdigit())


@cache
def _everyday_terms() -> frozenset[str]:
    return frozenset(stems(EVERYDAY.split()))


@cache
def _vague_terms(tag: str) -> frozenset[str]:
    return frozenset().union(*(language.vague_terms for language in detect.tagged([tag])))


class Query:
    """The terms of a search or a prompt. Unknown words are respelt: in a prompt, only those that are likely typos.

    `worth` is what each term says whatever the store holds, `frequency` how many of the `docs` memories hold it, and
    `weights` the two together, for the rarest of the terms that some memory holds, rarest first.

    A word has one term here, and is looked up by its stem in each language that the stores hold. `forms` leads from
    each of those terms of the index back to the query's.
    """

    def __init__(self, text: str, sources: Sequence[Source], *, prompt: bool = False) -> None:
        self._sources = sources
        self.text = shortened(text)
        if "\x1b" in self.text:
            # In a pasted log, the end of a colour code would stick to the word after it.
            self.text = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", self.text)
        words = [word for word in self.text.split() if not prompt or word.strip(_PUNCTUATION).lower() not in FILLER]
        states = [source.query(lambda index: index.state()) for source in sources]
        self.docs: int = sum(state["docs"] + state.get("facts", 0) for state in states)
        self.mean_length: float = sum(state["length"] for state in states) / max(self.docs, 1)
        self._held = detect.tagged({tag for source in sources for tag in source.query(SearchIndex.language_tags)})
        self.is_english = self._is_english()
        self.language = None if self.is_english else detect.language_of(self.text, least=detect.CLEAR, known=self._held)
        self.worth: dict[str, float] = {}
        self.frequency: Counter[str] = Counter()
        self.forms: dict[str, str] = {}
        self._words: dict[str, str] = {}  # for each term, the first word that gave it
        self._sought: dict[str, list[str]] = {}  # for each term, its forms, held or not
        terms = [term for word in words for term in self._read(word)]
        self._look_up()
        if self._held or self.language:
            self._mend_foreign_words()
        respelt = self._respell(words, guess=not prompt)
        self.phrases = {
            frozenset(pair)
            for pair in pairwise(respelt.get(term, term) for term in terms if not is_unspaced(term[0]))
            if pair[0] != pair[1]
        }
        known = sorted(filter(self.frequency.get, self.worth), key=lambda term: (self.frequency[term], term))
        self.weights = {term: self._weight(term) for term in known[:MOST_TERMS]}
        self.forms = {form: term for form, term in self.forms.items() if term in self.weights}
        self.unknown = [term for term in self.worth if not self.frequency[term]][:MOST_TERMS]
        self.total = sum(self.weights.values()) + _VAGUE * sum(map(self._weight, self.unknown))

    def _is_english(self) -> bool:
        """Whether the query and the stores are surely English, so that the hook need not load any other language."""
        if self._held or not self.text.isascii():
            return False
        if detect.is_plainly_english(self.text):
            return True
        terms = set(analyse_as(self.text, None))
        return len(self._frequencies(terms)) >= _MOSTLY_KNOWN * len(terms)

    def forms_of(self, terms: Collection[str]) -> list[str]:
        """What to look for in the index to find these terms."""
        return [form for form, term in self.forms.items() if term in terms]

    def shared_with(self, text: str) -> set[str]:
        """The query's terms that a short text holds, whichever of the stores' languages it is in."""
        forms = (form for language in (None, *self._held) for form in analyse_as(text, language))
        return set(filter(None, map(self.forms.get, forms)))

    def _spellings(self, chunk: str) -> Iterator[tuple[str, list[str]]]:
        """Each word with its terms: first in the query's language, where a stop word has none, then in the others."""
        others = [language for language in (None, *self._held) if language is not self.language]
        for texts, are_words in pieces(chunk):
            for text in texts:
                if own := word_terms(text, self.language) if are_words else [text]:
                    more = (term for language in others for term in word_terms(text, language)) if are_words else ()
                    yield text, list(dict.fromkeys([*own, *more]))

    def _read(self, chunk: str) -> list[str]:
        found = list(self._spellings(chunk))
        # A path or an identifier gives many terms, but is one thing said.
        share = min(1.0, 2 / max(sum(not is_unspaced(word[0]) for word, _ in found), 1)) ** 0.7
        for word, forms in found:
            self._words.setdefault(forms[0], word.lower())
            self._sought[forms[0]] = list(dict.fromkeys([*self._sought.get(forms[0], ()), *forms]))
            self._add(forms[0], 1.0 if is_unspaced(word[0]) else share)
        return [forms[0] for _, forms in found]

    def _add(self, term: str, worth: float) -> None:
        self.worth[term] = max(self.worth.get(term, 0.0), worth * (_VAGUE if is_vague(term) else 1.0))

    def _weight(self, term: str) -> float:
        """A term's worth times its rarity, which stays above 0 for a term in every memory. Unknown counts as rarest."""
        holders = self.frequency[term] or 1
        return self.worth[term] * (_IDF_FLOOR + math.log(1 + (max(self.docs - holders, 0) + 0.5) / (holders + 0.5)))

    def _summed(self, ask: Callable[[SearchIndex], Counter[str]]) -> Counter[str]:
        total: Counter[str] = Counter()
        for source in self._sources:
            total.update(source.query(ask))
        return total

    def _frequencies(self, terms: Collection[str]) -> Counter[str]:
        return self._summed(lambda index: index.frequencies(terms)) if terms else Counter()

    def _completions(self, start: str) -> Counter[str]:
        return self._summed(lambda index: index.completions(start))

    def _look_up(self) -> None:
        held = self._frequencies({form for forms in self._sought.values() for form in forms})
        for term, forms in self._sought.items():
            if not self._claim(term, {form: held[form] for form in forms if held[form]}):
                del self.worth[term]

    def _claim(self, term: str, held: dict[str, int]) -> bool:
        """Makes these the forms of a term. False if an earlier term has them all, so that this one only repeats it."""
        most: Counter[str] = Counter()
        for form, holders in held.items():
            if self.forms.setdefault(form, term) == term:
                # The forms of one language are mostly in the same memories.
                tag = form[: len(form) - len(bare(form))]
                most[tag] = max(most[tag], holders)
        self.frequency[term] = max(self.frequency[term], min(most.total(), self.docs))
        return bool(most) or not held

    def _mend_foreign_words(self) -> None:
        """Drops the stop words that were typed with no accents, and finds the kin of the other unknown words."""
        unknown = [term for term in self.worth if not self.frequency[term]]
        for term in unknown:
            if self.language and plain(self._words[term]) in self.language.plain_stop_words:
                del self.worth[term]
        if self.language is None and detect.is_plainly_english(self.text):
            return
        tags = [self.language.tag, ""] if self.language in self._held and self.language else [TAG]
        for term in [term for term in unknown if term in self.worth and not is_vague(term)][:_RESPELT_WORDS]:
            # A terse memory in the query's language may have passed for English.
            forms = [form for form in self._sought[term] if form.startswith(tags[0]) or (form[0] != TAG and "" in tags)]
            if kin := {other: holders for form in forms for other, holders in self._kin(form)}:
                self.worth[term] *= _KIN
                if not self._claim(term, kin):
                    del self.worth[term]

    def _kin(self, form: str) -> Iterable[tuple[str, int]]:
        stem = bare(form)
        tag = form.removesuffix(stem)
        if len(stem) < SHARED_START or (not stem[:SHARED_START].isalnum() and stem.isascii()):
            return ()
        start = tag + stem[:SHARED_START]
        near = self._completions(start) + self._frequencies([start])
        kin = Counter({other: holders for other, holders in near.items() if are_kin(stem, bare(other))})
        if tag in _COMPOUNDING and len(stem) >= _COMPOUND_PART:
            kin |= self._frequencies([tag + stem[at:] for at in range(3, len(stem) - _COMPOUND_PART + 1)])
            if self.docs <= _COMPOUND_MEMORIES:
                kin |= self._summed(lambda index: index.ending_in(tag, stem))
        return kin.items()

    def _respell(self, words: list[str], guess: bool) -> dict[str, str]:
        """Puts the commonest near term in the place of each word that no memory holds."""
        unknown = {}
        for word in dict.fromkeys(word.strip(_PUNCTUATION).lower() for word in words):
            if 4 <= len(word) <= 24 and word.isascii() and word.isalnum() and word not in FILLER:
                for term in word_terms(word, self.language):
                    if term in self.worth and not self.frequency[term] and not is_vague(term):
                        unknown[term] = word
        respelt = {}
        for term, word in list(unknown.items())[:_RESPELT_WORDS]:
            for near, worth in self._near(word, guess):
                if near:
                    form = max(near, key=lambda other: (near[other], other))
                    respelt[term] = best = self.forms.get(form, form)
                    self._claim(best, {form: near[form]})
                    self._add(best, worth)
                    del self.worth[term]
                    break
        return respelt

    def _near(self, word: str, guess: bool) -> Iterator[tuple[Counter[str], float]]:
        yield self._frequencies([form if "-" in form else stems([form])[0] for form in other_forms(word)]), 1.0
        if not word.isalpha():
            # A code in the plural, or a name with its version: "E501s", "node20".
            yield self._frequencies([word.removesuffix("s")]), 1.0
            name = word.rstrip("0123456789")
            yield self._frequencies(stems([VARIANTS.get(name, name)]) if name.isalpha() and len(name) > 2 else ()), 1.0
            return
        own: list[Language] = [self.language] if self.language else self._held if guess else []
        languages = [language for language in own if language.script == "LATIN" and language in self._held]

        def held(words: set[str]) -> Counter[str]:
            foreign = (term for language in languages for word in words for term in language.terms(word))
            return self._frequencies({*stems(VARIANTS.get(word, word) for word in words), *foreign})

        slips = likely_slips(word)
        yield held(slips), 1.0
        if guess:
            if len(word) > 4:
                yield held(one_edit_away(word) - slips), _VAGUE
            starts = [word, *(language.tag + word for language in languages)]
            yield sum(map(self._completions, starts), Counter()), _VAGUE
