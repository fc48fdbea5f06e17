"""Watches what one hook gives the agent, to tell the user and to keep the record."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flyto_memory.agent.showing import Showing
    from flyto_memory.workspace.workspace import Workspace


class Witness:
    def __init__(self, workspace: Workspace, agent: str, session: str) -> None:
        self._workspace, self._agent, self._session = workspace, agent, session
        self._on, self._characters = "", 0
        self._showings: list[Showing] = []

    def watch(self, on: str, answer: Callable[[], str]) -> str:
        """The text that `answer` makes for the agent. `on` names the occasion."""
        from flyto_memory.agent.showing import watching

        with watching() as showings:
            text = answer()
        self._on, self._characters, self._showings = on, len(text), showings if text else []
        return text

    def lines(self) -> list[str]:
        """What to tell the user."""
        if not self._showings:
            return []
        from flyto_memory.workspace.activity.recording import announcement

        return announcement(self._workspace, self._showings)

    def record(self) -> None:
        """Call it only once the answer has been written."""
        if self._characters or self._on == "prompt":
            from flyto_memory.workspace.activity.recording import record_shown

            record_shown(
                self._workspace,
                self._showings,
                agent=self._agent,
                on=self._on,
                characters=self._characters,
                session=self._session,
            )
