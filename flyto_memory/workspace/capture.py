"""The capture that hooks ask for. A prompt hook loads this module, so the rest is imported late."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flyto_memory.core.errors import ConfigError

if TYPE_CHECKING:
    from flyto_memory.config.file import Config
    from flyto_memory.workspace.workspace import Workspace

_DAILY_CALLS = 20
_READABLE_AGENTS = ("claude-code", "codex")


def daily_cap(config: Config) -> int:
    return int(config["capture"].get("daily_calls", _DAILY_CALLS))


def is_on(config: Config) -> bool:
    """Whether hooks may call a model for this folder."""
    from flyto_memory.workspace.models import build_model

    wanted = config["capture"].get("enabled", True) and daily_cap(config) and not config["store"].get("read_only")
    return bool(wanted and config["model"] and build_model(config))


def request_capture(workspace: Workspace, *, agent: str, session: str, transcript: str | None, final: bool) -> None:
    """Queues a look at the transcript, and never waits. `final` captures the new turns however few they are."""
    if agent in _READABLE_AGENTS and transcript and is_on(workspace.config):
        from flyto_memory.workspace.background import queue

        payload = {"transcript": os.path.abspath(os.path.expanduser(transcript)), "session": session, "final": final}
        queue.request(workspace.folder, "capture", payload, cwd=workspace.cwd if workspace.project else None)


def run_job(workspace: Workspace, payload: Mapping[str, Any]) -> None:
    from flyto_memory.workspace.background.capture_job import capture_sessions
    from flyto_memory.workspace.models import build_model

    if is_on(workspace.config) and (model := build_model(workspace.config)):
        capture_sessions(workspace, model, payload["transcript"], payload["session"], payload["final"])


def status_facts(workspace: Workspace) -> dict[str, Any]:
    from flyto_memory.workspace.background.capture_state import calls_today

    config = workspace.config
    try:
        return {"capture": {"calls_today": calls_today(), "daily_calls": daily_cap(config)} if is_on(config) else None}
    except ConfigError as error:
        return {"capture": str(error)}
