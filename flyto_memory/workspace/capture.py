"""Decides whether hooks may capture, and queues the job. The worker runs it from `background.capture_job`."""

from __future__ import annotations

import os

from flyto_memory.config.file import Config
from flyto_memory.workspace.background import queue
from flyto_memory.workspace.models import build_model
from flyto_memory.workspace.workspace import Workspace

_DAILY_CALLS = 20
_READABLE_AGENTS = ("claude-code", "codex")


def daily_cap(config: Config) -> int:
    return int(config["capture"].get("daily_calls", _DAILY_CALLS))


def is_on(config: Config) -> bool:
    """Whether hooks may call a model for this folder."""
    wanted = config["capture"].get("enabled", True) and daily_cap(config) and not config["store"].get("read_only")
    return bool(wanted and config["model"] and build_model(config))


def request_capture(workspace: Workspace, *, agent: str, session: str, transcript: str | None, final: bool) -> None:
    """Queues a capture of the transcript, and never waits. With `final`, even a few new turns are captured."""
    if agent in _READABLE_AGENTS and transcript and is_on(workspace.config):
        payload = {"transcript": os.path.abspath(os.path.expanduser(transcript)), "session": session, "final": final}
        queue.request(workspace.folder, "capture", payload, cwd=workspace.cwd if workspace.project else None)
