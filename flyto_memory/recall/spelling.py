"""The words that a mistyped word may have been meant as."""

from __future__ import annotations

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_LONG = 8


def likely_slips(word: str) -> set[str]:
    """Undoes what fingers do: two letters swapped, one left out or doubled, or the key beside the right one.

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
