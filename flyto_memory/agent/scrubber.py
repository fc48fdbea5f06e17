"""Removes a `<memory-context>` block that a model echoes, from a reply that arrives in chunks."""

from __future__ import annotations

import re

from flyto_memory.agent.context import CLOSE, OPEN, PREAMBLE

_OPEN = re.compile(re.escape(OPEN), re.IGNORECASE | re.ASCII)
_CLOSE = re.compile(re.escape(CLOSE), re.IGNORECASE | re.ASCII)
_SIGNATURE = PREAMBLE[:30]
# How far past a doubtful tag its closing tag may be. The text in between is held back.
_HOLD = 8000


class StreamScrubber:
    """Removes echoed memory from a streamed reply, however it is split. Call `feed` for each chunk, then `flush`."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._held = ""
        self._inside = False
        self._line_is_blank = True
        self._last = ""
        self._ending = ""  # the line break to drop after a block that stood on lines of its own

    def feed(self, chunk: str) -> str:
        """The text that is now safe to show."""
        self._held += chunk
        return self._drain(final=False)

    def flush(self) -> str:
        """The rest, without a block that was never closed. The scrubber is then ready for another reply."""
        text = self._drain(final=True)
        self._reset()
        return text

    def _drain(self, final: bool) -> str:
        shown = []
        while self._held:
            if self._inside:
                closing = _CLOSE.search(self._held)
                self._held = self._held[closing.end() if closing else -len(CLOSE) :]
                if not closing:
                    break
                self._inside, self._ending = False, "\r\n" if self._line_is_blank else ""
            elif self._ending:
                self._held, self._ending = self._held.removeprefix(self._ending[0]), self._ending[1:]
            elif opening := _OPEN.search(self._held):
                shown.append(self._release(opening.start()))
                verdict = self._opens_block(self._held[len(OPEN) : len(OPEN) + _HOLD], final)
                if verdict is None:
                    break
                if verdict:
                    self._held, self._inside = self._held[len(OPEN) :], True
                else:
                    shown.append(self._release(len(OPEN)))
            else:
                start = self._held.rfind("<")
                partial = not final and start >= 0 and OPEN.startswith(self._held[start:].lower())
                shown.append(self._release(start if partial else len(self._held)))
                break
        return "".join(shown)

    def _release(self, count: int) -> str:
        text, self._held = self._held[:count], self._held[count:]
        if text:
            _, newline, line = text.rpartition("\n")
            self._line_is_blank = (bool(newline) or self._line_is_blank) and not line.strip()
            self._last = text[-1]
        return text

    def _opens_block(self, after: str, final: bool) -> bool | None:
        """Tells a block from a mention by what surrounds the tag. None means that more text is needed."""
        final = final or len(after) == _HOLD
        words = after.lstrip()
        if words.startswith(_SIGNATURE):
            return True
        if _SIGNATURE.startswith(words) and not final:
            return None
        if self._last in ("`", '"', "'"):
            return False
        line, newline, _ = after.partition("\n")
        if not line.strip():
            return self._line_is_blank or _is_closed(after, final)
        # A script without spaces puts its next word right after a mention, so only ASCII is proof.
        if line[0].isascii() and (line[0].isalnum() or line[0] in "<["):
            return True
        if self._line_is_blank or line[0].isalnum():
            return _is_closed(line, final or bool(newline))
        return False


def _is_closed(text: str, complete: bool) -> bool | None:
    """Whether the next of our tags in `text` is a closing one."""
    opening = _OPEN.search(text)
    if _CLOSE.search(text, 0, opening.start() if opening else len(text)):
        return True
    return False if opening or complete else None


def scrubbed(text: str) -> str:
    scrubber = StreamScrubber()
    return scrubber.feed(text) + scrubber.flush()
