"""How each coding agent talks to a hook: its event names, its input, its reply and its size cap."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

START, PROMPT, STOP, COMPACT, END = "start", "prompt", "stop", "compact", "end"
BEFORE_TOOL, AFTER_TOOL = "before tool", "after tool"


class Dialect:
    """How an agent talks to a hook. The default shapes are Claude Code's, which Codex and Gemini CLI adopted.

    `events` maps the agent's name for each event to ours, and every installer and plugin package is made from it.
    `matchers` narrows an event to some tools or triggers. `cap` is the most context in one reply, in UTF-8 bytes.
    `forgets_block` is for an agent that drops the system block when it compacts, and sends no new start event.
    """

    def __init__(
        self,
        events: Mapping[str, str],
        *,
        matchers: Mapping[str, str] | None = None,
        root_variable: str = "",
        cap: int = 9000,
        forgets_block: bool = False,
    ) -> None:
        self.events = events
        self.matchers = matchers or {}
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

    def refusal(self, event_name: str, reason: str) -> dict[str, Any]:
        """The reply that stops a tool call, and gives the model the reason."""
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event_name, **decision}}


class _Gemini(Dialect):
    def refusal(self, event_name: str, reason: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": reason}


class _Cursor(Dialect):
    def reply(self, event_name: str, text: str) -> dict[str, Any]:
        return {**({"continue": True} if self.events[event_name] == PROMPT else {}), "additional_context": text}


_CLAUDE = {"SessionStart": START, "UserPromptSubmit": PROMPT, "Stop": STOP, "PreCompact": COMPACT, "SessionEnd": END}
_GEMINI = {"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": STOP, "PreCompress": COMPACT, "SessionEnd": END}
_CURSOR = {"sessionStart": START, "beforeSubmitPrompt": PROMPT, "stop": STOP, "preCompact": COMPACT, "sessionEnd": END}

DIALECTS = {
    "claude-code": Dialect(_CLAUDE, root_variable="CLAUDE_PROJECT_DIR"),
    # Codex takes about 2,500 tokens, and a token of code or of Chinese is about three bytes.
    "codex": Dialect(_CLAUDE, cap=7500),
    # Gemini CLI sends an automatic PreCompress before every request, whether or not it then compresses.
    "gemini": _Gemini(
        _GEMINI, matchers={"PreCompress": "manual"}, root_variable="GEMINI_PROJECT_DIR", forgets_block=True
    ),
    "cursor": _Cursor(_CURSOR, root_variable="CURSOR_PROJECT_DIR"),
}
