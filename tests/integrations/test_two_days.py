"""One agent saves on machine A. The next day, another agent on machine B is shown it."""

import asyncio
import json
import os
import subprocess
import sysconfig
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from flyto_memory.workspace.background import failures
from flyto_memory.workspace.workspace import Workspace
from tests.background import wait_until_idle

pytestmark = pytest.mark.slow

FACT = "Refunds drain first, because the bank's window closes at noon."
QUESTION = "Why does the job queue drain refunds before invoices?"


class Machine:
    """Plays an agent's part: it runs only the commands that `install` wrote in the agent's settings."""

    def __init__(self, root, remote, agent, run):
        self.project = root / "shop"
        subprocess.run(["git", "init", "-q", self.project], check=True)
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        self.env = {**os.environ, "PATH": path, "FLYTO_HOME": str(root / "flyto")}
        run("sync", "init", remote, cwd=self.project, env=self.env)
        run("config", "set", "context.seconds", 25, env=self.env)
        run("config", "set", "context.pull_seconds", 25, env=self.env)
        run("install", agent, cwd=self.project, env=self.env)
        self.hooks = self.project / {"codex": ".codex/hooks.json", "claude-code": ".claude/settings.local.json"}[agent]

    def fire(self, name, **fields):
        command = json.loads(self.hooks.read_text())["hooks"][name][0]["hooks"][0]["command"]
        event = json.dumps({"hook_event_name": name, "session_id": "today", "cwd": str(self.project), **fields})
        done = subprocess.run(
            command, shell=True, input=event, text=True, capture_output=True, env=self.env, check=True
        )
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    async def save(self, **arguments):
        server = tomllib.loads((self.project / ".codex/config.toml").read_text())["mcp_servers"]["flyto-memory"]
        started = StdioServerParameters(command=server["command"], args=server["args"], env=self.env, cwd=self.project)
        async with Client(started) as client:
            assert not (await client.call_tool("memory_save", arguments)).is_error

    def settle(self, monkeypatch):
        monkeypatch.setenv("FLYTO_HOME", self.env["FLYTO_HOME"])
        wait_until_idle(Workspace(cwd=str(self.project)).folder)
        assert failures.recent() == []


def test_what_codex_saves_on_one_machine_claude_code_is_shown_once_on_another(tmp_path, run, monkeypatch):
    remote = tmp_path / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    a, b = Machine(tmp_path / "a", remote, "codex", run), Machine(tmp_path / "b", remote, "claude-code", run)

    a.fire("SessionStart", source="startup")
    description = "The order in which the job queue drains refunds and invoices"
    asyncio.run(a.save(name="Queue order", description=description, type="project", content=FACT))
    assert a.fire("SessionEnd", reason="other") == ""
    a.settle(monkeypatch)

    assert b.fire("UserPromptSubmit", prompt=QUESTION) == ""
    assert FACT not in b.fire("SessionStart", source="startup")
    assert FACT in b.fire("UserPromptSubmit", prompt=QUESTION)
    assert b.fire("UserPromptSubmit", prompt=QUESTION) == ""
    b.settle(monkeypatch)
