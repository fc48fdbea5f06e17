"""What one event of an agent asks of the memory: the text to show now, and the work to leave to the worker."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from flyto_memory.core.events import Event
from flyto_memory.integrations.dialects import COMPACT, DIALECTS, END, PROMPT, START, STOP
from flyto_memory.integrations.hooks.state import HookState
from flyto_memory.stores.inner import inner
from flyto_memory.stores.options import Settings
from flyto_memory.workspace.workspace import Workspace

_PULL_SECONDS = 4.0
_INDEX_SECONDS = 1.0
_LOCK_SECONDS = 2.0


class HookCall:
    """Answers one event. Imports are inside the methods, so that a prompt loads only what it needs."""

    def __init__(self, agent: str, event: Mapping[str, Any], folder: str | None) -> None:
        self._agent, self._event, self._dialect = agent, event, DIALECTS[agent]
        self._kind = self._dialect.events[event["hook_event_name"]]
        self._session = self._field("conversation_id") or self._field("session_id")
        # A subagent has its parent's session id and a history of its own.
        self._state = HookState(agent, self._session and self._session + self._field("agent_id"))
        self._workspace = Workspace(folder, self._dialect.project(event), [self._in_a_hurry])
        self.settings = self._workspace.config["context"]

    def _field(self, name: str) -> str:
        value = self._event.get(name)
        return value if isinstance(value, str) else ""

    def _in_a_hurry(self, settings: Settings) -> Settings:
        observers = (*settings.observers, self._observe)
        return settings._replace(index_seconds=_INDEX_SECONDS, lock_seconds=_LOCK_SECONDS, observers=observers)

    def _observe(self, event: Event) -> None:
        if event.level == "warning" and event.name.endswith(".failed"):
            from flyto_memory.workspace.background.failures import record

            record(f"hook {self._agent}", f"{event.name.replace('.', ' ')}: {event.data.get('reason', 'no reason')}")

    def answer(self, seconds: float) -> str:
        """The context for the agent, within its cap, and often empty. `seconds` is all the time that there is."""
        if self._kind == START:
            return self._start(seconds)
        if self._kind == PROMPT:
            return self._prompt()
        if self._kind == COMPACT:
            self._state.shown.clear()
            self._state.block_owed = self._dialect.forgets_block
        return ""

    def _start(self, seconds: float) -> str:
        if self._field("source") not in ("resume", "fork"):
            self._state.shown.clear()
        if wait := min(self.settings.get("pull_seconds", _PULL_SECONDS), seconds / 2):
            from flyto_memory.workspace.sync import pull_now

            pull_now(self._workspace, wait)
        return self._system_block(self._dialect.cap)

    def _system_block(self, room: int) -> str:
        from flyto_memory.agent.system_block import render_system_block

        self._state.block_owed = False
        store, model = self._workspace.store, self._field("model") or None
        memory_md, read_only = self._memory_md(), inner(store).read_only
        return render_system_block(
            store, shown=self._state.shown, memory_md=memory_md, budget=room, model=model, read_only=read_only
        )

    def _memory_md(self) -> str | None:
        """MEMORY.md of the other layers when the agent loads the project's itself, or None to show that of all."""
        if self._agent != "claude-code":
            return None
        from flyto_memory.integrations.agent_files.claude_settings import loads_memory_md
        from flyto_memory.stores.layers.memory_md import layered_memory_md

        workspace = self._workspace
        if not loads_memory_md(workspace.cwd, workspace.folder):
            return None
        return layered_memory_md(workspace.layers(), without=["project"])

    def _prompt(self) -> str:
        from flyto_memory.agent.context import BUDGET, LIMIT, render_context

        cap = self._dialect.cap
        budget, limit = self.settings.get("budget", BUDGET), self.settings.get("limit", LIMIT)
        block = self._system_block(cap - min(budget, cap // 2)) + "\n" if self._state.block_owed else ""
        budget = min(budget, cap - len(block.encode()))
        if not (budget and limit):
            return block
        store, prompt = self._workspace.store, self._field("prompt")
        return block + render_context(store, prompt, self._state.shown, budget=budget, limit=limit)

    def follow_up(self) -> None:
        """Queues background work and saves what was shown. Call it only once the answer has been written."""
        workspace = self._workspace
        try:
            if any(inner(store).disk.cache.behind for store in workspace.layers().values()):
                from flyto_memory.workspace.background.queue import request

                request(workspace.folder, "index", cwd=workspace.cwd if workspace.project else None)
            if self._kind in (STOP, COMPACT, END):
                self._capture()
                self._sync()
        finally:
            self._state.save()

    def _capture(self) -> None:
        if self._workspace.config["model"] and (transcript := self._field("transcript_path")):
            from flyto_memory.workspace.capture import request_capture

            final = self._kind != STOP
            request_capture(
                self._workspace, agent=self._agent, session=self._session, transcript=transcript, final=final
            )

    def _sync(self) -> None:
        """Asks for a sync at the end, and after any turn that changed a file, since a closed terminal sends no end."""
        from flyto_memory.folder.scan import Listing
        from flyto_memory.workspace.sync import request_sync

        folders = [inner(store).folder for store in self._workspace.layers().values()]
        files = sum(signature for folder in folders for signature in Listing(folder).files.values())
        if self._kind == END or files != self._state.synced:
            request_sync(self._workspace)
            self._state.synced = files

    def close(self) -> None:
        self._workspace.close()
