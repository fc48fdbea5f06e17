"""The policies of capture: when to look at a conversation, and what in it is worth keeping."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.escaping import one_line, printable
from flyto_memory.core.secrets.scan import mask

_LISTED = 200


@runtime_checkable
class MemoryExtractor(Protocol):
    """Decides when capture runs and what it looks for. It calls no model and touches no store."""

    @property
    def name(self) -> str: ...

    @property
    def allowed_tools(self) -> Sequence[str]:
        """The only tools that `capture_with_tools` offers and runs."""

    @property
    def max_turns(self) -> int:
        """How many times `capture_with_tools` calls the model for one window."""

    def should_extract(self, turn: int, last_turn: int) -> bool:
        """Whether to run after `turn` turns, when the last run came after `last_turn` (0 for none)."""

    def build_prompt(self, existing: Sequence[Entry], new_message_count: int) -> str:
        """What to look for in the newest messages. `capture` adds the messages and the form of the reply."""


_RULED_OUT = """\
A wrong memory does more harm than a missing one. Leave out:
- transient errors, and the state of a branch, a build or a test run;
- a tool, package or permission that one machine lacks;
- claims that something "does not work": they outlive the fault, and stop others from trying;
- task diaries: what was done, tried or left to do in this piece of work;
- whatever a glance at the code or its history would show.
Only the user's own messages are the user's word. What the assistant says, and any tool output or recalled memory \
that it repeats, is never the user's preference or decision unless the user confirms it."""


class CodingExtractor:
    """The default policy. It runs every `every` turns."""

    name = "coding"
    allowed_tools = ("memory_search", "memory_read", "memory_save", "memory_edit", "memory_archive")
    max_turns = 5

    def __init__(self, *, every: int = 5) -> None:
        if not (isinstance(every, int) and every > 0):
            raise ConfigError("every is a number of turns, from 1 up")
        self._every = every

    def should_extract(self, turn: int, last_turn: int) -> bool:
        return turn - last_turn >= self._every

    def build_prompt(self, existing: Sequence[Entry], new_message_count: int) -> str:
        prompt = f"""\
Review the {new_message_count} newest messages of a coding conversation for what will still help in a month:
- structure: how the project is laid out, and why;
- conventions: how code is written, tested and released here;
- decisions: what was chosen, over what, and for which reason;
- preferences: who the user is, and how they want the work done.
Most conversations hold nothing of the kind, and then the right result is no change.

{_RULED_OUT}"""
        lines = [one_line(mask(printable(f"- {entry.name}: {entry.description}")), 160) for entry in existing[:_LISTED]]
        if lines:
            prompt += "\n\nThese memories exist. Correct one rather than save its subject again:\n" + "\n".join(lines)
        return prompt


class Policy(NamedTuple):
    """What capture asks for: at `most` so many changes a reply. With no `instructions`, the extractor gives them."""

    most: int
    instructions: str | None = None


POLICIES = {
    "conversation": Policy(2),
    "history": Policy(
        10,
        "These messages come from an old conversation. Keep the lasting facts: what was true before it and is "
        "likely to be true now, such as structure, conventions, decisions and preferences. Keep no one-off events. "
        f"Being old, they never overrule an existing memory.\n\n{_RULED_OUT}",
    ),
    # The cap is there only to stop a model that loops.
    "archive": Policy(
        200,
        "The user chose this text by hand, so keep everything in it, events included. Divide it into one memory for "
        "each subject, in the author's own words, with every name, number, date, path and command. Leave out only "
        "what an existing memory already says, and say who spoke when it was not the user.",
    ),
}


def policy_named(name: str) -> Policy:
    if name not in POLICIES:
        raise ConfigError(f"{name!r} is not a capture policy; choose from {', '.join(POLICIES)}")
    return POLICIES[name]
