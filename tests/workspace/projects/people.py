"""Machines with a home of their own, on which commands, hooks and the worker's jobs all run in the test's process."""

import json
import os
import uuid
from pathlib import Path

import pytest

from flyto_memory.integrations.agent_files.claude_folder import claude_folder
from flyto_memory.integrations.hooks.events import HookCall
from flyto_memory.workspace.background import queue, worker
from tests.cli.test_sync import flyto
from tests.sync.machines import git


class Computer:
    def __init__(self, home, monkeypatch):
        self.home, self._patch = home, monkeypatch
        (home / ".claude").mkdir(parents=True)
        (home / ".gitconfig").write_text(f"[user]\nname = {home.name}\nemail = {home.name}@example.invalid\n")

    def enter(self, where=None):
        self._patch.setenv("HOME", str(self.home))
        self._patch.chdir(where or self.home)

    def project(self, path, origin=None, commit=None):
        self.enter()
        root = self.home / path
        git(self.home, "init", "-q", "--template=", root)
        if origin:
            git(root, "remote", "add", "origin", origin)
        if commit:
            git(root, "commit", "-q", "--allow-empty", "-m", commit)
        return root

    def run(self, where, *arguments, **how):
        self.enter(where)
        return flyto(*arguments, **how)

    def json(self, where, *arguments, **how):
        return json.loads(self.run(where, *arguments, "--json", **how).stdout)

    def names(self, where):
        return sorted(entry["name"] for entry in self.json(where, "list"))

    def hook(self, where, name, **fields):
        self.enter(where)
        event = {"hook_event_name": name, "session_id": uuid.uuid4().hex, "cwd": str(where), **fields}
        call = HookCall("claude-code", event, None)
        try:
            # A busy test machine must not make a session start without its pull.
            call.settings = {**call.settings, "pull_seconds": 60}
            text = call.answer(120)
            call.follow_up()
        finally:
            call.close()
        return text

    def work(self):
        """Runs what the detached workers would have."""
        self.enter()
        for jobs in sorted((self.home / ".flyto" / "jobs").glob("*")):
            for job in sorted(jobs.glob("*.json"), key=os.path.getmtime):
                worker._run(job)

    def claude_writes(self, root, name):
        self.enter()
        folder = Path(claude_folder(str(root)))
        folder.mkdir(parents=True, exist_ok=True)
        text = f"---\nname: {name}\ndescription: {name}\nmetadata:\n  type: project\n---\nWritten by Claude Code.\n"
        (folder / f"{name.replace(' ', '-')}.md").write_text(text)


@pytest.fixture
def computer(tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "claim", lambda path: False)
    # The projects' remotes are only names, and git must never try to reach one.
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("PATH", os.defpath)
    return lambda name: Computer(tmp_path / name, monkeypatch)
