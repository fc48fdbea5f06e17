"""Prepares turns for a model: without what was injected into them, and in windows of a bounded size."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.model import Turn
from flyto_memory.editor.models.shown import for_model, is_own_prompt
from flyto_memory.stores.inner import Mask

T = TypeVar("T")

WINDOW_CHARS = 24_000
_MESSAGE_CHARS = 6000
_INJECTED = (
    r"memory-[a-z]+|system-reminder|tool_(?:result|response|output|use|call)s?|function_(?:result|call)s?"
    r"|(?:bash|local-command)-(?:input|stdout|stderr|caveat)|task-notification|ide_(?:opened_file|selection)"
)
# A block that starts a line goes even if it is never closed. Within a line, an unclosed tag is only a mention.
_BLOCK = re.compile(
    rf"(?ims)^[ \t]*+<({_INJECTED})(?:\s[^<>]{{0,400}})?>.*?(?:</\1>|\Z)"
    rf"|<({_INJECTED})(?:\s[^<>]{{0,400}})?>(?:(?!<\2[\s>]).)*?</\2>"
)


def spoken(turn: Turn) -> Turn:
    """What was really said, with no recalled memory and no tool output."""
    if not (isinstance(turn, tuple | list) and len(turn) == 2 and all(isinstance(text, str) for text in turn)):
        raise InvalidEntry("capture takes a list of turns, such as [Turn(user, assistant)]")
    return Turn("", "") if is_own_prompt(turn[0]) else Turn(*(_BLOCK.sub("", text).strip() for text in turn))


def prepared(turns: Iterable[Turn], mask: Mask) -> list[Turn]:
    """The turns that say anything, safe to send."""
    return [Turn(*(for_model(text, mask) for text in turn)) for turn in map(spoken, turns) if any(turn)]


def shortened(turn: Turn, mask: Mask) -> Turn:
    """The turn with the middle of each long message cut out, so that a pasted log does not use up a day's calls."""
    half = _MESSAGE_CHARS // 2
    texts = [for_model(text, mask) for text in spoken(turn)]
    return Turn(*(text if len(text) <= _MESSAGE_CHARS else f"{text[:half]}\n[…]\n{text[-half:]}" for text in texts))


def size_of(turn: Turn) -> int:
    return len(turn.user) + len(turn.assistant)


def packed(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """Groups items into windows from the start, so that a conversation which grows keeps its earlier windows."""
    window: list[T] = []
    used = 0
    for item in items:
        if window and used + size(item) > WINDOW_CHARS:
            yield window
            window, used = [], 0
        window.append(item)
        used += size(item)
    if window:
        yield window


def windows(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Groups turns into windows, dividing any that is too long. Mask them first, or a secret could be cut in two."""
    pieces: list[Turn] = []
    for turn in turns:
        if size_of(turn) <= WINDOW_CHARS:
            pieces.append(turn)
        else:
            pieces += [Turn(text, "") for text in _divided(turn.user)]
            pieces += [Turn("", text) for text in _divided(turn.assistant)]
    return list(packed(pieces, size_of))


def _divided(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + WINDOW_CHARS
        if end < len(text):
            breaks = (text.rfind(gap, start + WINDOW_CHARS // 2, end) for gap in ("\n\n", "\n", " "))
            end = next((position + 1 for position in breaks if position >= 0), end)
        yield text[start:end]
        start = end
