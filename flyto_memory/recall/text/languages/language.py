"""`Language`: one language's stemmer and word lists."""

from __future__ import annotations

import threading
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import Stemmer

# A term of any language but English starts with this and the language's code, so that its stems meet no other's.
TAG = "#"
TAG_LENGTH = 3


class _Plain(dict[int, str]):
    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFD", chr(code))
        self[code] = bare = unicodedata.normalize("NFC", "".join(c for c in parts if not "\u0300" <= c <= "\u036f"))
        return bare


_plain = _Plain({ord(one): other for one, other in zip("øłđıςß\u200c", [*"oldiσ", "ss", ""], strict=True)})


def plain(text: str) -> str:
    """Text in lower case without its accents."""
    return text if text.isascii() else text.translate(_plain)


def script_of(char: str) -> str:
    return "LATIN" if char < "\u0370" else unicodedata.name(char, "").partition(" ")[0]


class _Stemmers(threading.local):
    """A stemmer is not safe to share between threads."""

    def __init__(self) -> None:
        self.made: dict[str, Stemmer.Stemmer] = {}


_stemmers = _Stemmers()


def stemmer(name: str) -> Stemmer.Stemmer:
    if name not in _stemmers.made:
        _stemmers.made[name] = Stemmer.Stemmer(name, 0)
    return _stemmers.made[name]


class Language:
    """A language other than English. Its word lists are parted by spaces, and only read when they are needed.

    `stop` words are not indexed. `everyday` words count half, and so do `chat` words, which alone are small talk.
    Its `letters` and word `endings` help to recognise a text that is too short to hold any of those words.
    """

    def __init__(
        self, code: str, name: str, *, stop: str, everyday: str, chat: str, letters: str = "", endings: str = ""
    ) -> None:
        self.tag, self.name, self.letters, self.endings = TAG + code, name, letters, tuple(endings.split())
        self.stop, self.everyday, self.chat = stop, everyday, chat
        self.script = script_of(stop.lstrip()[0])

    @cached_property
    def stop_words(self) -> frozenset[str]:
        return frozenset(self.stop.split())

    @cached_property
    def plain_stop_words(self) -> frozenset[str]:
        """The stop words as typed with no accents. Some are other words then: "wäre" is one, and "Ware" is not."""
        return frozenset(plain(self.stop).split())

    @cached_property
    def chat_terms(self) -> frozenset[str]:
        return self._all_terms(self.chat.split())

    @cached_property
    def vague_terms(self) -> frozenset[str]:
        return self._all_terms(self.everyday.split()) | self.chat_terms

    def _all_terms(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(term for word in words for term in self.terms(word))

    def terms(self, word: str) -> tuple[str, ...]:
        """The stem of a word in lower case. A stemmer needs the accents and people leave them out, so it may be two."""
        stem = stemmer(self.name).stemWord
        # In Cyrillic, the marks make letters of their own, which nobody leaves out.
        spellings = (word,) if word.isascii() or self.script == "CYRILLIC" else (word, plain(word))
        return tuple(dict.fromkeys(self.tag + (plain(stem(spelling)) or plain(word)) for spelling in spellings))


def bare(term: str) -> str:
    """A term without the tag of its language."""
    return term[TAG_LENGTH:] if term[0] == TAG else term
