"""Drives the provider as Hermes does: through its plugin loader, memory manager, memory tool and backup."""

import json
import os
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest

from flyto_memory import Entry, FileStore
from flyto_memory.config.edit import update_config
from flyto_memory.integrations import hermes
from flyto_memory.workspace.background import failures
from tests.background import wait_until_idle
from tests.editor.support import Command, add, records, reply

SAVE = {"name": "Queue order", "description": "How jobs drain", "content": "Refunds go first."}


@pytest.fixture
def start(home, monkeypatch):
    """Starts a memory manager in a profile. Hermes reads its home on import, so it is imported only here."""
    managers = []

    def start(profile=None, **details):
        where = home / ".hermes" / (f"profiles/{profile}" if profile else "")
        monkeypatch.setenv("HERMES_HOME", str(where))
        hermes._write_plugin()
        (where / "config.yaml").write_text("memory:\n  provider: flyto\n")
        from agent.memory_manager import MemoryManager
        from plugins.memory import load_memory_provider

        managers.append(manager := MemoryManager(external_prefetch_timeout=120))
        manager.add_provider(load_memory_provider("flyto"))
        manager.initialize_all("s1", **{"platform": "cli", "agent_context": "primary", **details})
        return manager

    yield start
    for manager in managers:
        manager.shutdown_all()
    assert failures.recent() == []


@pytest.fixture
def model(tmp_path):
    model = Command(tmp_path)
    model.answer(reply(add()))
    update_config("model", {"command": model.line})
    return model


@pytest.fixture
def project(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    monkeypatch.setenv("TERMINAL_CWD", str(tmp_path / "project"))
    with FileStore.for_project(tmp_path / "project") as store:
        yield store


def talk(manager, folder, *numbers):
    for number in numbers:
        manager.sync_all(f"question {number}", "An answer.", session_id="s1", messages=[])
        assert manager.flush_pending(120)
    wait_until_idle(folder)


def asked(model):
    windows = (records(prompt, "messages") for prompt in model.prompts)
    return [[int(m["text"].split()[1]) for m in window if m["from"] == "user"] for window in windows]


def test_it_saves_and_recalls_in_the_directory_where_the_agent_works(start, project):
    manager = start()
    assert "Saved" in manager.handle_tool_call("memory_save", SAVE) and project.get("Queue order")
    assert "Refunds go first." in manager.prefetch_all("queue order")
    assert "Queue order" in start().build_system_prompt()


def test_a_sessions_own_directory_comes_before_the_gateways(start, project, tmp_path):
    from agent.runtime_cwd import clear_session_cwd, set_session_cwd

    (tmp_path / "other").mkdir()
    set_session_cwd(str(tmp_path / "other"))
    try:
        start().handle_tool_call("memory_save", SAVE)
    finally:
        clear_session_cwd()
    with FileStore.for_project(tmp_path / "other") as other:
        assert other.get("Queue order") and project.list() == []


def test_turns_are_captured_every_five_and_at_each_end(start, project, model):
    manager = start()
    talk(manager, project.dir, 1, 2, 3, 4)
    assert asked(model) == []
    talk(manager, project.dir, 5)
    talk(manager, project.dir, 6)
    manager.on_pre_compress([])
    wait_until_idle(project.dir)
    talk(manager, project.dir, 7)
    manager.commit_session_boundary_async([], new_session_id="s2")
    talk(manager, project.dir, 8)
    manager.on_session_end([])
    manager.shutdown_all()
    wait_until_idle(project.dir)
    assert asked(model) == [[1, 2, 3, 4, 5], [6], [7], [8]]
    assert [entry.source for entry in project.list()] == ["capture"]


@pytest.mark.parametrize("details", [{"agent_context": "subagent"}, {"platform": "cron"}, {}], ids=str)
def test_nothing_is_captured_from_a_job_or_after_the_agent_saved(start, project, model, details):
    manager = start(**details)
    manager.handle_tool_call("memory_save", SAVE)
    talk(manager, project.dir, 1)
    manager.on_session_end([])
    wait_until_idle(project.dir)
    assert asked(model) == [] and len(project.list()) == (0 if details else 1)


def test_profiles_write_apart_and_all_read_the_checkouts_memory(start, project, home):
    project.save(Entry("Deploy day", description="When releases go out", content="Tuesdays."))
    usual, work, family = start(), start("work"), start("family")
    usual.handle_tool_call("memory_save", {**SAVE, "name": "My diet", "type": "user"})
    work.handle_tool_call("memory_save", SAVE)

    def sees(manager):
        found = json.loads(manager.handle_tool_call("memory_search", {"query": ""}))["result"]
        return [name for name in ("Deploy day", "My diet", "Queue order") if name in found]

    assert [*map(sees, (usual, work, family))] == [
        ["Deploy day", "My diet"],
        ["Deploy day", "Queue order"],
        ["Deploy day"],
    ]
    assert (home / ".hermes/profiles/work/flyto-memory/queue-order.md").exists()


def test_the_notes_of_hermes_own_tool_are_mirrored(start, project):
    manager = start()
    from tools.memory_tool import MemoryStore, memory_tool

    notes = MemoryStore()
    notes.load_from_disk()

    def write(**arguments):
        manager.notify_memory_tool_write(memory_tool(**arguments, store=notes), arguments)
        return sorted(entry.content for entry in project.list())

    write(action="add", target="memory", content="The cache is Redis.")
    assert write(action="add", target="memory", content="The cache is Redis.") == ["The cache is Redis."]
    assert write(action="replace", target="memory", old_text="Redis", content="The cache is Valkey.") == [
        "The cache is Valkey."
    ]
    assert write(action="remove", target="memory", old_text="Valkey") == []
    assert [entry.content for entry in project.list(archived=True)] == ["The cache is Valkey."]
    # What is about the user stays out of the project's folder.
    assert write(action="add", target="user", content="Prefers short answers.") == []
    assert "short answers" in manager.handle_tool_call("memory_search", {"query": "answers"})


def test_hermes_backup_holds_the_memory_wherever_it_is_started(start, project, tmp_path):
    start().handle_tool_call("memory_save", SAVE)
    code = "import sys, types, hermes_cli.backup as b; b.run_backup(types.SimpleNamespace(output=sys.argv[1]))"
    elsewhere = {name: value for name, value in os.environ.items() if name != "TERMINAL_CWD"}
    subprocess.run([sys.executable, "-c", code, tmp_path / "backup.zip"], env=elsewhere, check=True, timeout=300)
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert any(name.endswith("/memory/queue-order.md") for name in backup.namelist())


def test_every_method_of_ours_overrides_one_of_hermes(start):
    start()
    from agent.memory_provider import MemoryProvider

    made = []
    hermes.register(SimpleNamespace(register_memory_provider=made.append))
    assert isinstance(made[0], MemoryProvider)
    assert {name for name in vars(hermes.HermesProvider) if name[0] != "_"} <= set(dir(MemoryProvider))


def test_a_project_that_is_off_gets_no_memory(start, project, model):
    update_config("projects", {"enabled": False}, str(project.dir))
    manager = start()
    assert "off" in json.loads(manager.handle_tool_call("memory_save", SAVE))["error"]
    talk(manager, project.dir, 1, 2, 3, 4, 5)
    assert manager.build_system_prompt() == "" and asked(model) == []
