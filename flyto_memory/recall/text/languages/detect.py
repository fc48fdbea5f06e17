"""Tells which language a text is in, by its commonest words, its letters and its word endings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from flyto_memory.recall.text.english import EVERYDAY, LOOKALIKES, STOP_WORDS
from flyto_memory.recall.text.languages.language import Language, script_of

LIKELY, CLEAR = 1.0, 2.0
_HEAD, _TAIL = 1500, 500
_PUNCTUATION = '.,;:!?()"*`¿¡«»„“”…،؟।։'
_ACCENTED = "[\xc0-\xd6\xd8-\xf6\xf8-\u024f]"
_OTHER_SCRIPT = "[\u0370-\u0dff]"
_LESSER_WORD, _ENGLISH_WORD, _LETTER, _ENDING, _KNOWN = 0.6, 0.3, 0.65, 0.5, 1.25
# No other language on our lists has these.
_ONLY_ENGLISH = frozenset("the this that with what why how you and it from when are please".split())  # noqa: SIM905

Scores = dict[Language | None, float]
"""The evidence for each language, where None is English."""


@cache
def latin_languages() -> tuple[Language, ...]:
    from flyto_memory.recall.text.languages import germanic, other_latin, romance

    return (*germanic.LANGUAGES, *romance.LANGUAGES, *other_latin.LANGUAGES)


@cache
def other_languages() -> tuple[Language, ...]:
    from flyto_memory.recall.text.languages import other_scripts

    return other_scripts.LANGUAGES


@cache
def usual_for(script: str) -> Language | None:
    """The language that a word in this script is taken for when its text does not say. None is English."""
    return None if script == "LATIN" else next((one for one in other_languages() if one.script == script), None)


def tagged(tags: Collection[str]) -> list[Language]:
    return [one for one in (*latin_languages(), *other_languages()) if one.tag in tags] if tags else []


def language_of(text: str, *, least: float = LIKELY, known: Collection[Language] = ()) -> Language | None:
    """The language of `text`, or None for English and for too little evidence. The `known` ones need less."""
    if not known and text.isascii() and is_plainly_english(text):
        # The usual prompt, which the hook answers without loading any list.
        return None
    found = evidence(text)
    for language in found.keys() & set(known):
        found[language] *= _KNOWN
    best = likeliest(found)
    return best if best is None or found[best] >= (min(least, LIKELY) if best in known else least) else None


def is_plainly_english(text: str) -> bool:
    return not _ONLY_ENGLISH.isdisjoint(text[:_HEAD].lower().split())


def likeliest(found: Scores) -> Language | None:
    """Of equals, English wins, and then the one that is listed first."""
    return max((None, *found), key=lambda language: found.get(language, 0.0))


def evidence(text: str) -> Scores:
    sample = (text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}").lower()
    is_ascii = sample.isascii()
    sample = sample if is_ascii else unicodedata.normalize("NFC", sample)
    words = set(sample.split())
    accented = not is_ascii and re.search(_ACCENTED, sample) is not None
    other_script = not is_ascii and re.search(_OTHER_SCRIPT, sample) is not None
    if not (accented or other_script) and len(words & STOP_WORDS) > 3 and len(words & _foreign_words()) < 2:
        return {}
    words = {part.strip(_PUNCTUATION) for word in words for part in word.replace("’", "'").split("'")}
    found: dict[Language | None, float] = {}
    if other_script:
        scripts = set(map(script_of, set(re.findall(_OTHER_SCRIPT, sample))))
        # English words are usual in such a text, and are read as English anyway.
        for language in (one for one in other_languages() if one.script in scripts):
            found[language] = CLEAR + _score(language, words, sample, is_terse=False)
        english = 0.0
    else:
        english = sum(map(_weight, words & STOP_WORDS)) + _ENGLISH_WORD * len(words & _english_words())
        found[None] = english
    if accented or english < CLEAR or not words.isdisjoint(_foreign_words()):
        for language in latin_languages():
            found[language] = _score(language, words, sample if accented else "", is_terse=english < CLEAR)
    return found


def _score(language: Language, words: set[str], letters: str, *, is_terse: bool) -> float:
    stop, lesser = _markers(language)
    own = (words & stop) | (words & lesser)
    score = sum(
        _ENGLISH_WORD if word in _english_words() else _weight(word) * (1.0 if word in stop else _LESSER_WORD)
        for word in sorted(own)
    )
    marks = _LETTER * min(sum(letter in letters for letter in language.letters), 2) if letters else 0.0
    if is_terse and language.endings:
        marks += _ENDING * min(sum(len(word) > 5 and word.endswith(language.endings) for word in words), 2)
    # Words that English has too only choose between languages; they are no sign of one.
    return score + marks if marks or any(word not in STOP_WORDS for word in own - _english_words()) else 0.0


def _weight(word: str) -> float:
    """A letter or two may as well be a variable or an abbreviation."""
    return 1.0 if len(word) > 2 or not word.isascii() else 0.25 * len(word)


@cache
def _markers(language: Language) -> tuple[frozenset[str], frozenset[str]]:
    return language.stop_words, frozenset(f"{language.everyday} {language.chat}".split())


@cache
def _english_words() -> frozenset[str]:
    return frozenset(f"{EVERYDAY} {LOOKALIKES}".split())


@cache
def _foreign_words() -> frozenset[str]:
    words = frozenset(" ".join(language.stop for language in latin_languages()).split())
    return words.difference(STOP_WORDS, _english_words(), "abcdefghijklmnopqrstuvwxyz")
