"""Turns text into search terms, the same way for memories and for queries."""

from __future__ import annotations

import operator
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from flyto_memory.recall.text.english import STOP_WORDS, VARIANTS
from flyto_memory.recall.text.languages import detect
from flyto_memory.recall.text.languages.language import Language, plain, script_of, stemmer

# Raise it with any change to the terms that a text gives; every index is then rebuilt.
VERSION = 6
# What a term may hold besides letters and digits. The index must not split on these.
JOINERS = "._/-+#"

_LONGEST_TERM = 64
_CACHED_WORDS = 200_000
_JUDGED_LINES = 400
_LINE_EVIDENCE = 1.5
_COMPOUND = r"[^\x00-/:-@\[-`{-\x7f]++(?:[._/-]++[^\x00-/:-@\[-`{-\x7f]++)*+(?:\+\+|#(?!\w))?"
_HUMPS = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"


def is_unspaced(char: str) -> bool:
    """Whether a character is of a script that is indexed as single characters and pairs: CJK, Thai and its kin."""
    return char >= "\u0e00" and (
        "\u3040" <= char <= "\u9fff"
        or "\uac00" <= char <= "\ud7af"
        or char <= "\u0eff"
        or "\u1780" <= char <= "\u17ff"
        or "\U00020000" <= char <= "\U000323af"
    )


def stems(words: Iterable[str]) -> list[str]:
    """The English stem of each word."""
    return list(stemmer("english").stemWords(words))


class _Spaced(dict[int, str]):
    """Turns punctuation and symbols outside ASCII into spaces."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        # Persian joins a word to its prefix with U+200C, which its stemmer looks for.
        is_kept = code < 128 or unicodedata.category(char)[0] in "LNM" or char == "\u200c"
        self[code] = spaced = char if is_kept else "" if char in "\xad\u200d" else " "
        return spaced


_spaced = _Spaced()


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = shape = "u" if is_unspaced(chr(code)) else "-"
        return shape


_shapes = _Shapes()


class _Terms(dict[str, str]):
    """The terms of each run of non-space characters, joined by spaces. Most runs recur, so they are kept."""

    def __init__(self, language: Language | None) -> None:
        self._language = language

    def __missing__(self, chunk: str) -> str:
        found: list[str] = []
        for texts, are_words in pieces(chunk):
            found += [term for word in texts for term in word_terms(word, self._language)] if are_words else texts
        terms = " ".join(found)
        if len(chunk) <= 32:
            if len(self) > _CACHED_WORDS:
                self.clear()
            self[chunk] = terms
        return terms


_caches: dict[Language | None, _Terms] = {}


def analyse(text: str) -> list[str]:
    """The terms of `text`, in order."""
    return analyse_together([text])[0]


def analyse_together(texts: Sequence[str]) -> list[list[str]]:
    """The terms of each part of one memory. A line has the language of the whole, unless it plainly has its own."""
    found = detect.evidence("\n".join(texts))
    best = detect.likeliest(found)
    usual = best if best and found[best] >= detect.LIKELY else None
    if usual is None and not any(language and score >= _LINE_EVIDENCE for language, score in found.items()):
        return [analyse_as(text, None) for text in texts]
    return [
        [term for line in text.split("\n", _JUDGED_LINES) for term in analyse_as(line, _language_of(line, usual))]
        for text in texts
    ]


def _language_of(line: str, usual: Language | None) -> Language | None:
    found = detect.evidence(line) if line else {usual: 0.0}
    best = detect.likeliest(found)
    return best if not found or found.get(best, 0.0) >= max(_LINE_EVIDENCE, 2 * found.get(usual, 0.0)) else usual


def analyse_as(text: str, language: Language | None) -> list[str]:
    """The terms of a text in this language, where None is English."""
    if language not in _caches:
        _caches[language] = _Terms(language)
    return " ".join(map(_caches[language].__getitem__, text.split())).split()


def word_terms(word: str, language: Language | None) -> Sequence[str]:
    """The terms of one word in a text of this language; none for a stop word. Another script has its own language."""
    lower = word.lower()
    if lower in STOP_WORDS or len(lower) > _LONGEST_TERM:
        return ()
    if language or not lower.isascii():
        script = script_of(lower[0])
        language = language if language and language.script == script else detect.usual_for(script)
    if language is None or (lower.isascii() and not lower.isalpha()):
        lower = lower if lower.isascii() else plain(lower.casefold())
        return (stemmer("english").stemWord(VARIANTS.get(lower, lower)),) if lower else ()
    # "ci" is a stop word in Italian, and "CI" is not.
    is_abbreviation = word.isupper() and word.isascii() and 1 < len(word) < 4
    if (lower in language.stop_words and not is_abbreviation) or not plain(lower):
        return ()
    return language.terms(lower.replace("i\u0307", "i"))


def pieces(chunk: str) -> Iterator[tuple[list[str], bool]]:
    """What a run of non-space characters holds: lists of words (True), and lists of finished terms (False)."""
    if chunk.isascii():
        word = chunk.strip(".,;:!?()\"'*`")
        if word.isalpha() and (word.islower() or word.istitle()):
            # Nearly every chunk of a first index ends here.
            yield [word], True
        else:
            yield from _spaced_pieces(chunk)
        return
    # NFKC is quadratic in a run of combining marks, so it gets short parts.
    parts = (unicodedata.normalize("NFKC", chunk[at : at + 256]) for at in range(0, len(chunk), 256))
    text = "".join(parts).translate(_spaced)
    for found in re.finditer("u+|-+", text.translate(_shapes)):
        run = text[found.start() : found.end()]
        if found[0][0] == "-":
            yield from _spaced_pieces(run)
        else:
            yield _characters_and_pairs(run), False


def _characters_and_pairs(run: str) -> list[str]:
    terms = [""] * (2 * len(run) - 1)
    terms[::2] = characters = list(run)
    terms[1::2] = map(operator.add, characters, characters[1:])
    return terms


def _spaced_pieces(text: str) -> Iterator[tuple[list[str], bool]]:
    for compound in re.findall(_COMPOUND, text):
        parts = [compound] if compound.isalnum() else re.split("[._/-]+", compound)
        whole = [compound] if len(parts) > 1 else []
        if "/" in compound and not (file_name := compound.rpartition("/")[2]).isalnum():
            whole.append(file_name)
        words = []
        for part in parts:
            words.append(part)
            if not part.islower() and not part.isupper() and len(humps := re.split(_HUMPS, part)) > 1:
                words += humps
        yield words, True
        if whole:
            yield [term for text in whole if len(text) <= _LONGEST_TERM and (term := plain(text.casefold()))], False
