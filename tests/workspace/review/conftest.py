"""People with a home, a git identity and a clone each, who run the command line in this process."""

import contextlib
import json
import os

import pytest
from click.testing import CliRunner

from flyto_memory.agent.tools import Tools
from flyto_memory.cli.main import cli
from flyto_memory.core.authors import acting_as
from flyto_memory.workspace.agent_writes import prepare_write, record_write
from flyto_memory.workspace.background import queue
from flyto_memory.workspace.workspace import Workspace
from tests.sync.machines import bare


class Person:
    def __init__(self, root, name):
        self.home, self.project = root / name, root / name / "shop"
        self.project.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(
            f"[user]\nname = {name}\nemail = {name}@example.invalid\n[flyto]\nmachine = {name}-laptop\n"
        )
        self.signature = f"{name} <{name}@example.invalid> on {name}-laptop"

    @contextlib.contextmanager
    def seated(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(self.home))
            patch.setenv("FLYTO_HOME", str(self.home / "flyto"))
            patch.chdir(self.project)
            yield

    @contextlib.contextmanager
    def workspace(self):
        with self.seated(), contextlib.closing(Workspace()) as workspace:
            yield workspace

    @property
    def folder(self):
        with self.workspace() as workspace:
            return workspace.own.dir

    def __call__(self, *arguments, code=0):
        with self.seated():
            done = CliRunner().invoke(cli, list(map(os.fspath, arguments)), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.stdout if "--json" in arguments else done.output

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def waiting(self):
        return [item["name"] for item in self.json("review") if item["kind"] != "sent"]

    def text(self, name):
        return self.json("show", name)["content"]

    def tool(self, tool, /, **arguments):
        with self.workspace() as workspace, acting_as("claude"):
            result = Tools(workspace.store).call(f"memory_{tool}", arguments)
        assert not result.is_error, result.text
        return result.text

    def agent_saves(self, name, content):
        return self.tool("save", name=name, description="About it", content=content)

    def agent_writes(self, path, text, *, before=True, meanwhile=lambda: None):
        """An agent's own file tool, with the hooks `before` and after it."""
        with self.workspace() as workspace:
            store = workspace.own
            if before:
                prepare_write(store, path, lambda _: text, "call", "codex")
            (store.dir / path).write_text(text)
            meanwhile()
            record_write(store, path, "codex", "call", whole=False)


@pytest.fixture
def person(tmp_path, monkeypatch):
    """Only a command syncs here, so that no worker decides what a test sees."""
    monkeypatch.setattr(queue, "request", lambda *_, **__: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return lambda name: Person(tmp_path, name)


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "memory.git")


@pytest.fixture
def lead(person, remote):
    """Has one memory on a branch that is marked for review."""
    lead = person("lead")
    lead("save", "Queue", "-d", "How jobs drain", "Refunds go first.\n\nInvoices follow.\n\nMail goes last.")
    lead("sync", "init", remote, "--shared", "--review", "--yes")
    return lead


@pytest.fixture
def mate(person, remote, lead):
    mate = person("mate")
    mate("sync", "init", remote, "--yes")
    return mate
