"""What a user does on any platform: save, recall, get a hook's answer, and have work done in the background."""

import json
import os
import subprocess
import sys
from pathlib import Path

from flyto_memory import Entry, FileStore, with_observer, with_watcher
from flyto_memory.workspace.background import failures, queue
from tests.background import wait_until_idle

FACT = "The bank closes its refund window at noon."
QUESTION = "why did the refund job run before the invoices?"


def test_a_saved_memory_is_listed_recalled_given_to_an_agent_and_erased(run):
    os.mkdir(".git")
    run("save", "Queue order", "-d", "Refund jobs run before invoices", FACT)
    run("save", "Lunch", "The canteen opens at one.")
    assert "Queue order" in run("list").stdout
    assert FACT in run("recall", QUESTION).stdout

    def hook(name, **more):
        event = {"hook_event_name": name, "session_id": "one", "cwd": os.getcwd(), **more}
        done = run("hook", "claude-code", input=json.dumps(event))
        assert done.stderr == ""
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    assert "Queue order" in hook("SessionStart", source="startup")
    assert hook("UserPromptSubmit", prompt="ok, thanks") == ""
    assert FACT in hook("UserPromptSubmit", prompt=QUESTION)
    run("delete", "Queue order", "--yes")
    assert FACT not in run("recall", QUESTION).stdout
    assert not os.path.exists(failures.log_path())


def test_a_background_job_is_done_by_a_detached_worker(folder):
    (folder / "queue.md").write_text(FACT)
    queue.request(str(folder), "index")
    wait_until_idle(folder)
    assert (folder / ".flyto/index.sqlite").exists()
    assert not os.path.exists(failures.log_path()), Path(failures.log_path()).read_text()


def test_the_index_stays_in_its_file_and_a_watching_store_sees_a_hand_edit(folder):
    events = []
    with FileStore(folder, with_watcher(), with_observer(events.append)) as store:
        store.save(Entry("Queue order", content=FACT))
        assert store.search("canteen") == []
        (folder / "lunch.md").write_text("The canteen opens at one.")
        assert [match.entry.path for match in store.search("canteen")] == ["lunch.md"]
    assert not {event.name for event in events} & {"index.in_memory", "index.rebuilt", "watcher.unavailable"}


def test_piped_output_keeps_every_letter(run, folder):
    run("--dir", folder, "save", "Refunds", "退款先于发票。Возврат.")
    piped = subprocess.check_output([sys.executable, "-m", "flyto_memory", "--dir", folder, "show", "Refunds"])
    assert "退款先于发票。Возврат." in piped.decode()
