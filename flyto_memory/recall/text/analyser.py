"""Turns text into search terms, the same way for memories and for queries."""

from __future__ import annotations

import operator
import re
import threading
import unicodedata
from collections.abc import Iterable

import Stemmer

from flyto_memory.recall.text.english import STOP_WORDS, VARIANTS

# Raise it with any change to the terms that a text gives; every index is then rebuilt.
VERSION = 3
# What a term may hold besides letters and digits. The index must not split on these.
JOINERS = "._/-+#"

_LONGEST_TERM = 64
_CACHED_WORDS = 200_000
_COMPOUND = r"[^\x00-/:-@\[-`{-\x7f]++(?:[._/-]++[^\x00-/:-@\[-`{-\x7f]++)*+(?:\+\+|#(?!\w))?"
_HUMPS = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"


class _English(threading.local):
    """A stemmer is not safe to share between threads."""

    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)


_english = _English()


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
    return list(_english.stemmer.stemWords(words))


class _Folded(dict[int, str]):
    """Drops accents, and turns punctuation and symbols outside ASCII into spaces."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if code < 128 or (is_unspaced(char) and char.isalpha()):
            folded = char
        elif unicodedata.category(char)[0] in "LNM":
            bare = "".join(part for part in unicodedata.normalize("NFD", char) if not "\u0300" <= part <= "\u036f")
            folded = unicodedata.normalize("NFC", bare)
        else:
            folded = "" if char in "\xad\u200c\u200d" else " "
        self[code] = folded
        return folded


_folded = _Folded({ord(one): other for one, other in zip("øØłŁđĐıß", [*"oOlLdDi", "ss"], strict=True)})


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = shape = "u" if is_unspaced(chr(code)) else "-"
        return shape


_shapes = _Shapes()


class _Terms(dict[str, str]):
    """The terms of each run of non-space characters, joined by spaces. Most runs recur, so they are kept."""

    def __missing__(self, chunk: str) -> str:
        terms = " ".join(_chunk_terms(chunk))
        if len(chunk) <= 32:
            if len(self) > _CACHED_WORDS:
                self.clear()
            self[chunk] = terms
        return terms


_terms = _Terms()


def analyse(text: str) -> list[str]:
    """The terms of `text`, in order."""
    return " ".join(map(_terms.__getitem__, text.split())).split()


def _chunk_terms(chunk: str) -> list[str]:
    if chunk.isascii():
        word = chunk.strip(".,;:!?()\"'*`")
        if word.isalpha() and (word.islower() or word.istitle()):
            # Nearly every chunk of a first index ends here.
            word = word.lower()
            skipped = word in STOP_WORDS or len(word) > _LONGEST_TERM
            return [] if skipped else [_english.stemmer.stemWord(VARIANTS.get(word, word))]
        return _spaced_terms(chunk)
    # NFKC is quadratic in a run of combining marks, so it gets short pieces.
    pieces = (unicodedata.normalize("NFKC", chunk[at : at + 256]) for at in range(0, len(chunk), 256))
    text = "".join(pieces).translate(_folded)
    terms: list[str] = []
    for found in re.finditer("u+|-+", text.translate(_shapes)):
        run = text[found.start() : found.end()]
        terms += _spaced_terms(run) if found[0][0] == "-" else _characters_and_pairs(run)
    return terms


def _characters_and_pairs(run: str) -> list[str]:
    terms = [""] * (2 * len(run) - 1)
    terms[::2] = characters = list(run)
    terms[1::2] = map(operator.add, characters, characters[1:])
    return terms


def _spaced_terms(text: str) -> list[str]:
    terms: list[str] = []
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
        terms += _word_terms(words)
        terms += [text.casefold() for text in whole if len(text) <= _LONGEST_TERM]
    return terms


def _word_terms(words: list[str]) -> list[str]:
    kept = (word for word in map(str.casefold, words) if word not in STOP_WORDS and len(word) <= _LONGEST_TERM)
    return stems(VARIANTS.get(word, word) for word in kept)
