"""How each coding agent talks to a hook: its event names, its input, its reply and its size cap."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

START, PROMPT, SUBAGENT, STOP, COMPACT, END = "start", "prompt", "subagent", "stop", "compact", "end"
BEFORE_TOOL, AFTER_TOOL = "before tool", "after tool"
# Where the start block goes: into the history at the start, into it with the next prompt, or into the system prompt.
AT_START, WITH_PROMPT, IN_SYSTEM = "at start", "with prompt", "in system"


class Dialect:
    """How an agent talks to a hook. The default shapes are Claude Code's, which Codex and Gemini CLI adopted.

    `events` maps the agent's name for each event to ours, and every installer and plugin package is made from it.
    `matchers` narrows an event to some tools or triggers. `cap` is the most context in one reply, in UTF-8 bytes.
    `has_guide` says that the model sees the MCP server's instructions whole, so that the start block needs no guide.
    `summary_mark` shows in the transcript after a compaction, for an agent whose events do not tell of one.
    """

    def __init__(
        self,
        events: Mapping[str, str],
        *,
        matchers: Mapping[str, str] | None = None,
        root_variable: str = "",
        cap: int = 9000,
        block: str = AT_START,
        has_guide: bool = False,
        summary_mark: bytes = b"",
    ) -> None:
        self.events = events
        self.matchers = matchers or {}
        self.cap = cap
        self.block = block
        self.has_guide = has_guide
        self.summary_mark = summary_mark
        self._root_variable = root_variable

    def project(self, event: Mapping[str, Any]) -> str:
        """Where the session began. The event's `cwd` comes second, because it follows the agent's every `cd`."""
        roots = event.get("workspace_roots")
        places = [os.environ.get(self._root_variable), *(roots if isinstance(roots, list) else ()), event.get("cwd")]
        named = [place for place in places if isinstance(place, str) and place]
        return next(filter(os.path.isdir, named), named[0] if named else ".")

    def reply(self, event_name: str, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}

    def warning(self, lines: list[str]) -> dict[str, Any]:
        """What to add to a reply so that the user sees these lines."""
        return {"systemMessage": "\n".join(f"flyto-memory: {line}" for line in lines)}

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

    def warning(self, lines: list[str]) -> dict[str, Any]:
        return {}


_CLAUDE = {"SessionStart": START, "UserPromptSubmit": PROMPT, "Stop": STOP, "PreCompact": COMPACT, "SessionEnd": END}
_SUBAGENTS = {"SubagentStart": SUBAGENT}
_GEMINI = {"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": STOP, "PreCompress": COMPACT, "SessionEnd": END}
_CURSOR = {"sessionStart": START, "beforeSubmitPrompt": PROMPT, "stop": STOP, "preCompact": COMPACT, "sessionEnd": END}
_TOOLS = {"PreToolUse": BEFORE_TOOL, "PostToolUse": AFTER_TOOL}


def _tools(before: str, reads: str = "", names: tuple[str, str] = ("PreToolUse", "PostToolUse")) -> dict[str, str]:
    """The matchers of the tool events. Each call of a matched tool starts a process, so a read has only one."""
    return {names[0]: before, names[1]: f"{reads}|{before}".lstrip("|")}


DIALECTS = {
    "claude-code": Dialect(
        {**_CLAUDE, **_SUBAGENTS, **_TOOLS, "PostToolUseFailure": AFTER_TOOL},
        matchers={
            **_tools("Bash|PowerShell|Write|Edit|MultiEdit", "Read|NotebookEdit"),
            "PostToolUseFailure": "Bash|PowerShell",
        },
        root_variable="CLAUDE_PROJECT_DIR",
        has_guide=True,
    ),
    # Codex takes about 2,500 tokens, and a token of code or of Chinese is about three bytes.
    "codex": Dialect({**_CLAUDE, **_SUBAGENTS, **_TOOLS}, matchers=_tools("Bash|apply_patch"), cap=7500),
    "gemini": _Gemini(
        {**_GEMINI, "BeforeTool": BEFORE_TOOL, "AfterTool": AFTER_TOOL},
        # It sends an automatic PreCompress before every request, whether or not it then compresses.
        matchers={
            "PreCompress": "manual",
            **_tools("run_shell_command|write_file|replace", "read_file", ("BeforeTool", "AfterTool")),
        },
        root_variable="GEMINI_PROJECT_DIR",
        # It puts a start's context in front of the first prompt, and on resume drops the message that begins so.
        block=WITH_PROMPT,
        has_guide=True,
        summary_mark=b'"text":"<state_snapshot>',
    ),
    "cursor": _Cursor(_CURSOR, root_variable="CURSOR_PROJECT_DIR"),
    # OpenCode has no hooks of its own. Our plugin sends it these.
    "opencode": Dialect(
        {**_CLAUDE, **_SUBAGENTS, **_TOOLS},
        matchers=_tools("bash|write|edit|multiedit|apply_patch|patch", "read"),
        block=IN_SYSTEM,
        has_guide=True,
    ),
}
