import os
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flyto_memory import Entry, FileStore
from flyto_memory.folder.activity import log
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.care.duplicates import near_duplicates
from flyto_memory.workspace.care.findings import dismiss, findings
from flyto_memory.workspace.workspace import Workspace
from tests.in_process import command

LONG_AGO = datetime.now(UTC).replace(microsecond=0) - timedelta(days=20)
FACTS = {
    "Refunds": "Refund jobs drain before the bank closes at five.",
    "Fonts": "The invoice template needs the Noto fonts installed.",
    "Pooler": "Restart pgbouncer after changing the database password.",
}


@pytest.fixture
def memory():
    subprocess.run(["git", "init", "-q"], check=True)
    with FileStore.for_project() as store:
        for name, text in FACTS.items():
            store.save(Entry(name, content=text, recall_when=[name.lower()], updated=LONG_AGO))
        yield store


def found():
    with closing(Workspace()) as workspace:
        return [(finding.kind, finding.path) for finding in findings(workspace)]


def prompt(memory, session, *names):
    items = [log.Item(f"{name.lower()}.md", name, "shown") for name in names]
    prompt.count = getattr(prompt, "count", 0) + 1
    moment = time.time() + prompt.count / 1000
    log.append(inner(memory).folder, log.Line(moment, "shown", "prompt", "codex", items, session=str(session)))


def test_status_asks_for_a_tidy_only_when_it_has_something_to_say(memory):
    assert command("status", "--json").json["tidy_due"] is False
    command("save", "Plain", "Nothing says when this matters.")
    assert command("status", "--json").json["tidy_due"] is True
    assert "No cues (1)" in command("tidy").out
    assert command("status", "--json").json["tidy_due"] is False


def test_an_expired_memory_alone_makes_a_tidy_worth_running(memory):
    memory.save(Entry("Freeze", content="No deploys.", recall_when=["deploy"], expires=LONG_AGO))
    assert command("status", "--json").json["tidy_due"] is True


def test_tidy_names_both_near_duplicates_and_changes_neither(memory):
    text = "Before the bank closes at five, drain the refund jobs first."
    memory.save(Entry("Queue order", content=text, recall_when=["queue"]))
    assert "queue-order.md: its words are" in (out := command("tidy", "--apply").out)
    assert "like those of refunds.md" in out
    assert (found(), len(memory.list())) == ([("duplicate", "queue-order.md")], 4)


def test_many_copies_are_a_chain_and_empty_memories_are_no_copies():
    copies = [Entry(f"copy {number}", content=FACTS["Fonts"]) for number in range(60)]
    assert len(near_duplicates([*copies, Entry("one"), Entry("other"), Entry("???")])) == 59


def test_a_memory_that_every_session_gets_at_once_is_noisy(memory):
    for session in range(8):
        prompt(memory, session, "Fonts")
        prompt(memory, session)
        prompt(memory, session, "Pooler")
    assert found() == [("noisy", "fonts.md")]


def test_a_memory_is_unused_only_once_it_has_had_its_chance(memory):
    memory.save(Entry("Young", content="Saved today.", recall_when=["young"]))
    memory.save(Entry("Always", content="Pinned.", pinned=True, updated=LONG_AGO))
    prompt(memory, 0, "Fonts", "Pooler")
    for _ in range(28):
        prompt(memory, 1)
    assert found() == []
    prompt(memory, 1)
    assert found() == [("unused", "refunds.md")]


def test_a_dismissed_finding_returns_when_its_memory_changes(memory):
    command("save", "Plain", "One.")
    with closing(Workspace()) as workspace:
        (finding,) = findings(workspace)
        dismiss(workspace, "project", finding.path, finding.mark)
    assert found() == []
    command("save", "Plain", "Two.")
    assert found() == [("no_cues", "plain.md")]
    command("delete", "Plain", "--yes")
    assert "plain" not in (memory.dir / ".flyto/dismissed").read_text()


@pytest.mark.parametrize(
    "header", ["", "---\nname: Jobs\nmetadata:\n  type: project\n---\n", "---\nupdated: 2020-01-02\n---\n"]
)
def test_verify_all_records_evidence_once_and_keeps_the_age(memory, header):
    Path("jobs.py").write_text("def drain_queue(): ...\n")
    (memory.dir / "jobs.md").write_text(header + "`drain_queue` is in `jobs.py`.\n")
    os.utime(memory.dir / "jobs.md", (1e9, 1e9))
    before = memory.get("jobs.md")
    assert "Recorded evidence for 1 memory" in command("verify", "--all").out
    after = memory.get("jobs.md")
    assert (after.updated, after.created, after.content) == (before.updated, before.created, before.content)
    assert after.refs[0].startswith("jobs.py#drain_queue@")
    Path("jobs.py").write_text("def empty_queue(): ...\n")
    assert "`drain_queue` is gone" in command("verify", "--all").out
    assert memory.get("jobs.md") == after
    assert "jobs.md: `drain_queue` is gone from jobs.py" in command("tidy").out


def test_verify_all_passes_over_a_header_that_it_cannot_edit(memory):
    Path("jobs.py").write_text("pass\n")
    (memory.dir / "good.md").write_text("See `jobs.py`.\n")
    (memory.dir / "bad.md").write_bytes(b"See `jobs.py`, caf\xe9 \x81\x8d.\n")
    command("verify", "--all")
    assert memory.get("good.md").refs
    assert b"caf\xe9 \x81\x8d" in (memory.dir / "bad.md").read_bytes()


def names():
    return sorted(row["name"] for row in command("list", "--json").json)


def test_several_names_are_one_batch_even_across_layers(memory):
    command("save", "Tone", "Be brief.", "--layer", "user")
    assert command("archive", "Fonts", "Tone", "fonts.md").out.count("Archived") == 2
    assert names() == ["Pooler", "Refunds"]
    command("undo")
    assert len(names()) == 4
    command("archive", "Fonts", "Tone", "Pooler")
    command("restore", "Fonts", "Tone")
    command("delete", "Fonts", "Tone", "Pooler", "--yes")
    assert (names(), command("list", "--archived").out) == (["Refunds"], "")


@pytest.mark.parametrize("words", [["archive"], ["delete", "--yes"]])
def test_one_wrong_name_stops_the_whole_batch(memory, words):
    error = command(*words, "Fonts", "Walrus", "Otter", code=1).err
    assert all(text in error for text in ("Walrus", "Otter", "nothing was changed"))
    assert len(names()) == 3


def test_a_read_only_layer_stops_a_delete_before_anything_is_erased(memory, home):
    command("save", "Tone", "Be brief.", "--layer", "user")
    command("--dir", home / ".flyto/memory", "config", "set", "--here", "store.read_only", "true")
    command("delete", "Fonts", "Tone", "--yes", code=1)
    assert len(names()) == 4
