import contextlib

import pytest

from flyto_memory.config.edit import update_config
from flyto_memory.workspace.background import failures
from flyto_memory.workspace.background.capture_job import run_job
from flyto_memory.workspace.capture import request_capture
from flyto_memory.workspace.checks import status_facts
from flyto_memory.workspace.workspace import Workspace
from tests.background import is_idle, wait_until_idle
from tests.editor.support import Command, add, claude_line, claude_turns, json_lines, records, reply


@pytest.fixture
def model(tmp_path):
    model = Command(tmp_path)
    model.answer(reply(add()))
    update_config("model", {"command": model.line})
    return model


@pytest.fixture
def hook(folder, tmp_path):
    """Appends to a session's transcript, and runs the job that its hook would queue."""

    def hook(lines="", *, session="one", final=False):
        transcript = tmp_path / f"{session}.jsonl"
        with transcript.open("a") as file:
            file.write(lines)
        with contextlib.closing(Workspace(str(folder))) as workspace:
            run_job(workspace, {"transcript": str(transcript), "session": session, "final": final})
            return status_facts(workspace)["capture"]

    return hook


def questions(model):
    messages = (records(prompt, "messages") for prompt in model.prompts)
    return [[int(m["text"].split()[1]) for m in window if m["from"] == "user"] for window in messages]


def test_each_turn_is_sent_once_every_five_turns_and_at_the_end(model, hook):
    for number in range(1, 8):
        hook(claude_turns(number, number))
    hook(final=True)
    assert hook(final=True) == {"calls_today": 2, "daily_calls": 20}
    assert questions(model) == [[1, 2, 3, 4, 5], [6, 7]]


def test_window_with_a_save_is_skipped(model, hook):
    save = claude_line("assistant", [{"type": "tool_use", "id": "1", "name": "mcp__flyto-memory__memory_save"}])
    hook(claude_turns(1, 5) + json_lines(save))
    hook(claude_turns(6, 6), final=True)
    assert questions(model) == [[6]]


def test_failed_end_of_a_session_is_finished_by_the_next(model, hook, store):
    model.answer(None)
    hook(claude_turns(1, 2), final=True)
    assert failures.recent()[0].where == "background capture"
    model.answer(reply(add()))
    hook(claude_turns(9, 9), session="two")
    assert (questions(model), len(store.list())) == ([[1, 2], [1, 2]], 1)


def test_broken_model_is_not_called_on_every_turn(model, hook):
    model.answer(None)
    for number in range(5):
        hook(claude_turns(number, number), final=True)
    assert len(model.prompts) == 2


def test_cap_counts_second_tries_and_the_window_waits_for_tomorrow(model, hook, home, store):
    update_config("capture", {"daily_calls": 1})
    model.answer("not JSON")
    hook(claude_turns(1, 5))
    assert hook(final=True) == {"calls_today": 1, "daily_calls": 1}
    assert len(model.prompts) == 1
    (home / ".flyto" / "capture" / "calls.json").write_text('{"version": 1, "day": "2001-01-01", "calls": 1}')
    model.answer(reply(add()))
    hook()
    assert len(store.list()) == 1


def test_request_is_run_by_the_detached_worker(model, store, folder, tmp_path):
    (transcript := tmp_path / "t.jsonl").write_text(claude_turns(1, 1))
    request_capture(Workspace(str(folder)), agent="claude-code", session="s", transcript=str(transcript), final=True)
    wait_until_idle(str(folder))
    assert [entry.name for entry in store.list()] == ["Commit style"]


@pytest.mark.parametrize(
    ("table", "values"),
    [("model", {"command": None}), ("capture", {"enabled": False}), ("capture", {"daily_calls": 0})],
)
def test_nothing_is_queued_unless_the_user_wants_it(model, folder, table, values):
    update_config(table, values)
    workspace = Workspace(str(folder))
    request_capture(workspace, agent="codex", session="s", transcript="t.jsonl", final=True)
    assert is_idle(str(folder))
    assert status_facts(workspace)["capture"] is None
