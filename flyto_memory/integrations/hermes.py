"""A memory provider for the Hermes agent. Run as a module, it writes the plugin folder that Hermes 0.19 looks for."""

from __future__ import annotations

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from flyto_memory.agent.context import CLOSE, OPEN
from flyto_memory.agent.conversation import Conversation
from flyto_memory.agent.tool_specs import SPECS
from flyto_memory.workspace.workspace import Workspace

NAME = "flyto"
# Hermes takes a folder for a provider only if its source mentions MemoryProvider.
_PLUGIN = '''"""Registers flyto-memory as a Hermes MemoryProvider."""

from flyto_memory.integrations.hermes import register

__all__ = ["register"]
'''


class HermesProvider:
    """The memory for Hermes: FLYTO_MEMORY_DIR, or else that of the project that Hermes was started in."""

    name = NAME
    _workspace: Workspace | None = None
    _conversation: Conversation | None = None
    _read_only = False

    def is_available(self) -> bool:
        return True

    def initialize(self, session_id: str, **details: Any) -> None:
        self.shutdown()
        # A scheduled job or a subagent does not speak for the user.
        self._read_only = details.get("agent_context", "primary") != "primary"
        self._workspace = Workspace()
        self.on_session_switch(session_id)

    def on_session_switch(self, new_session_id: str, **details: Any) -> None:
        if self._workspace:
            self._conversation = Conversation(self._workspace.store, read_only=self._read_only)

    def system_prompt_block(self) -> str:
        return self._conversation.system_block() if self._conversation else ""

    def prefetch(self, query: str, **details: Any) -> str:
        """The context without its outer tags: Hermes adds them itself, and drops a block that already has them."""
        context = self._conversation.context(query) if self._conversation else ""
        return context.removeprefix(OPEN).removesuffix(CLOSE).strip()

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        """Every tool's schema, even when read-only, since Hermes asks before it calls `initialize`."""
        return [spec.schema() for spec in SPECS]

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **details: Any) -> str:
        if self._conversation is None:
            return json.dumps({"error": "the memory did not start; the user can run flyto-memory doctor"})
        result = self._conversation.tools.call(tool_name, args)
        return json.dumps({"error" if result.is_error else "result": result.text}, ensure_ascii=False)

    def on_pre_compress(self, messages: object) -> str:
        if self._conversation:
            self._conversation.before_compaction()
        return ""

    def shutdown(self) -> None:
        if self._workspace:
            self._workspace.close()
        self._workspace = self._conversation = None


def register(ctx: Any) -> None:
    """Hermes calls this, from the entry point or from the plugin folder. Its base class exists only there."""
    base = import_module("agent.memory_provider").MemoryProvider
    ctx.register_memory_provider(type("FlytoMemoryProvider", (HermesProvider, base), {})())


def _write_plugin() -> str:
    path = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / "plugins" / NAME / "__init__.py"
    try:
        if path.exists() and path.read_text("utf-8", "replace") != _PLUGIN:
            sys.exit(f"error: {path} holds something else; move it away and run this again")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_PLUGIN, "utf-8")
    except OSError as error:
        sys.exit(f"error: cannot write {path}: {error.strerror}")
    return f"Wrote {path}. To use it, set memory.provider to {NAME} in Hermes' config.yaml.\n"


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit("usage: python -m flyto_memory.integrations.hermes (writes $HERMES_HOME/plugins/flyto)")
    sys.stdout.write(_write_plugin())
