"""Masks one stretch of a long text, for a reader that shows no more than that. Masking it all would take too long."""

from __future__ import annotations

from collections.abc import Callable

# No secret is longer than this together with its label, so one that the cut has hidden from the mask lies within it.
_MARGIN = 8000
LONG = 6 * _MARGIN


def masked_stretch(text: str, start: int, end: int, mask: Callable[[str], str]) -> str:
    """The masked text from about `start` to about `end`, less where masks are shorter than their secrets.

    A text that is not `LONG` is masked whole.
    """
    if len(text) <= LONG:
        return mask(text)
    start, end = max(start - _MARGIN, 0), end + _MARGIN
    masked = mask(text[start:end])
    return masked[_MARGIN if start else 0 : -_MARGIN if end < len(text) else None]
