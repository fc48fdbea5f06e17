"""How each coding agent talks to a hook: its event names, its input, its reply and its size cap."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

START, PROMPT, STOP, COMPACT, END = "start", "prompt", "stop", "compact", "end"


class Dialect:
    """Claude Code's shapes, which Codex and Gemini CLI adopted.

    `cap` is the most context in one reply, in UTF-8 bytes, which are never fewer than the characters that an agent
    counts. `forgets_block` is set for an agent that compacts the start's context away and sends no new start.
    """

    def __init__(self, events: str, *, root_variable: str = "", cap: int = 9000, forgets_block: bool = False) -> None:
        self.events = dict(zip(events.split(), (START, PROMPT, STOP, COMPACT, END), strict=True))
        self.cap = cap
        self.forgets_block = forgets_block
        self._root_variable = root_variable

    def project(self, event: Mapping[str, Any]) -> str:
        """Where the session began. The event's `cwd` comes second, because it follows the agent's every `cd`."""
        roots = event.get("workspace_roots")
        places = [os.environ.get(self._root_variable), *(roots if isinstance(roots, list) else ()), event.get("cwd")]
        named = [place for place in places if isinstance(place, str) and place]
        return next(filter(os.path.isdir, named), named[0] if named else ".")

    def reply(self, event_name: str, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}


class _Cursor(Dialect):
    def reply(self, event_name: str, text: str) -> dict[str, Any]:
        return {**({"continue": True} if self.events[event_name] == PROMPT else {}), "additional_context": text}


_CLAUDE_EVENTS = "SessionStart UserPromptSubmit Stop PreCompact SessionEnd"

DIALECTS = {
    "claude-code": Dialect(_CLAUDE_EVENTS, root_variable="CLAUDE_PROJECT_DIR"),
    # Codex takes about 2,500 tokens, and a token of code or of Chinese is about three bytes.
    "codex": Dialect(_CLAUDE_EVENTS, cap=7500),
    "gemini": Dialect(
        "SessionStart BeforeAgent AfterAgent PreCompress SessionEnd",
        root_variable="GEMINI_PROJECT_DIR",
        forgets_block=True,
    ),
    "cursor": _Cursor("sessionStart beforeSubmitPrompt stop preCompact sessionEnd", root_variable="CURSOR_PROJECT_DIR"),
}
