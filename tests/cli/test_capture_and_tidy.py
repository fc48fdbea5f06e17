import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flyto_memory import Add, Entry, FileStore, GitSyncAdapter, SyncConfig, tidy, with_clock, with_sync
from flyto_memory.config.edit import update_config
from tests.editor.support import Command, add, claude_turns, reply, snapshot


@pytest.fixture
def model(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def unused(folder):
    with FileStore(folder, with_clock(lambda: datetime.now(UTC) - timedelta(days=100))) as store:
        store.save(Entry("Old", content="Unused.", source="capture"))


def test_capture_previews_saves_and_does_not_repeat(run, model, folder, tmp_path):
    (transcript := tmp_path / "t.jsonl").write_text(claude_turns(1, 3))
    model.answer(reply(add()))
    command = ("--dir", folder, "capture", transcript, "--model-cmd", model.line)
    assert 'Would add "Commit style"' in run(*command, "--dry-run").stdout
    assert snapshot(folder) == {}
    assert run(*command).stdout == 'Added "Commit style" (commit-style.md)\n'
    assert "Already captured" in run(*command).stdout
    assert len(model.prompts) == 2


def test_capture_says_why_it_saved_nothing(run, model, folder):
    assert "needs a model" in run("--dir", folder, "capture", "-", input="Use tabs.", code=1).stderr
    model.answer("Saved!")
    done = run("--dir", folder, "capture", "-", "--model-cmd", model.line, input="Use tabs.", code=1)
    assert "no JSON" in done.stderr
    assert snapshot(folder) == {}


def test_tidy_applies_the_plan_that_it_showed_with_no_second_call(run, model, store, folder):
    store.save(Entry("Tabs", content="Use tabs."))
    store.save(Entry("Indent", content="Indent with tabs."))
    before = snapshot(folder)
    model.answer(reply({"op": "merge", "sources": ["Tabs"], "into": "Indent", "reason": "the same"}))
    shown = run("--dir", folder, "tidy", "--model-cmd", model.line).stdout
    assert "-Use tabs." in shown and 'merge tabs.md into "Indent": the same' in shown
    assert snapshot(folder) == before
    model.answer(reply())
    assert "undo reverts it" in run("--dir", folder, "tidy", "--model-cmd", model.line, "--apply").stdout
    assert ([entry.name for entry in store.list()], len(model.prompts)) == (["Indent"], 1)
    assert not (folder / ".flyto" / "tidy-replies").exists()


def test_team_layer_of_any_project_does_not_age(run, folder, unused, tmp_path):
    assert "archive old.md: unused for 100 days" in run("--dir", folder, "tidy", "--if-due").stdout
    update_config("layers", {"team": str(folder)}, str(tmp_path / "another"))
    assert run("--dir", folder, "tidy").stdout.endswith("Nothing was changed; these need your judgement\n")
    assert run("--dir", folder, "tidy", "--if-due").stdout == "Tidy is not due\n"


@pytest.mark.parametrize("shared", [False, True])
def test_folder_with_a_shared_remote_does_not_age(folder, unused, tmp_path, shared):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote.git"], check=True)
    with FileStore(
        folder, with_sync(GitSyncAdapter(str(tmp_path / "remote.git"), shared=shared), SyncConfig())
    ) as store:
        assert len(tidy(store).steps) == (0 if shared else 1)


def test_tidy_reaches_the_user_layer_only_when_asked(run, home):
    with FileStore(home / ".flyto" / "memory") as user:
        user.save(Entry("Trip", expires=datetime(2020, 1, 1)))
    assert run("tidy").stdout == "Nothing to tidy\n"
    assert "archive trip.md: expired on 2020-01-01" in run("tidy", "--layer", "user").stdout


def test_example_runs():
    example = Path(__file__).parents[2] / "examples" / "capture_and_tidy.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("Undone: live ['Lock file', 'Use pnpm'], archived ['Use npm']\n")


LONG_TEXT = "".join(f"Paragraph {number}. {'word ' * 4000}\n\n" for number in range(8))


def test_capture_stops_calling_a_model_that_never_answers(run, model, folder):
    model.answer("Saved!")
    done = run("--dir", folder, "capture", "-", "--model-cmd", model.line, input=LONG_TEXT, code=1)
    assert "8 windows" in done.stderr
    assert len(model.prompts) == 6


def test_capture_has_shown_what_it_saved_when_a_later_call_fails(run, model, folder, tmp_path):
    model.answer(reply(add()))
    once = f"{model.line} && rm {tmp_path / 'reply.txt'}"
    done = run("--dir", folder, "capture", "-", "--model-cmd", once, input=LONG_TEXT, code=1)
    assert done.stdout == 'Added "Commit style" (commit-style.md)\n'


def test_tidy_stops_calling_a_model_that_never_answers_and_claims_no_success(run, model, store, folder):
    store.apply([Add(Entry(f"Tabs {number}", content="Use tabs.")) for number in range(60)])
    model.answer("Done!")
    done = run("--dir", folder, "tidy", "--model-cmd", model.line, code=1)
    assert (done.stdout, len(model.prompts)) == ("", 6)
