"""Opens what release 0.1.0 wrote. The archive is never made again: a new format gets an archive of its own."""

import json
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from flyto_memory import (
    Add,
    CheckpointStore,
    Entry,
    EventLog,
    FileStore,
    GitSyncAdapter,
    Namespaces,
    Restore,
    with_freshness,
    with_project,
    with_sync,
)

CONTENTS = {
    "Queue order": "See `drain_refunds` in `jobs.py`.",
    "库存": "先入库",
    "Disputed": "Ours",
    "undated": "No header here.",
}


@pytest.fixture(autouse=True)
def unpacked(home):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall()


def assert_whole(store):
    assert {entry.name: entry.content for entry in store.list()} == CONTENTS
    entry = store.get("Queue order")
    assert (entry.description, entry.tags, entry.source) == ("In order: refunds", ("jobs", "a, b"), "agent")
    assert (entry.pinned, entry.expires.year, entry.metadata) == (True, 2999, {"tier": 2, "deep": {"k": [True, None]}})
    assert entry.created == entry.updated == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
    assert store.get("undated").updated.timestamp() == 1e9
    assert store.search("入库")[0].entry.type == "runbook"


def assert_whole_folder(store):
    assert_whole(store)
    assert store.types.get("runbook").description == "Steps for one incident"
    store.apply([Restore("Retired")])
    page = (store.dir / "MEMORY.md").read_text(encoding="utf-8")
    assert page.startswith("# By hand\n- [Retired](retired.md) — my own line\n<!-- flyto-memory:begin")


def test_the_folder_opens_with_its_history_and_keys():
    with FileStore("folder") as store:
        assert store.apply([Add(Entry("库存", type="runbook", content="先入库"))], key="turn-1").replayed
        store.undo()
        assert store.get("Disputed").content == "Base"
        store.undo()
        assert_whole_folder(store)


def test_recorded_evidence_is_still_checked():
    with FileStore("folder", with_project("project"), with_freshness()) as store:
        assert "unchanged" in " ".join(store.search("queue")[0].notes)
        Path("project/jobs.py").write_text("def other():\n    pass\n")
        assert "drain_refunds" in " ".join(store.search("queue")[0].notes)


def test_a_new_machine_joins_the_remote_and_sees_its_conflict(run):
    with FileStore("new", with_sync(GitSyncAdapter("remote.git"))) as store:
        assert_whole_folder(store)
        assert store.save(Entry("Since")).pushed
    run("--dir", "third", "sync", "init", "remote.git")
    assert "Theirs" in json.dumps(json.loads(run("--dir", "third", "sync", "conflicts", "--json").stdout))


def test_the_backup_restores():
    with FileStore("new") as store:
        store.restore_backup("backup.tar.gz")
        assert_whole_folder(store)


def test_the_export_imports(run):
    run("--dir", "new", "import", "export.jsonl")
    with FileStore("new") as store:
        assert_whole(store)


def test_namespaces_and_run_state_open():
    with Namespaces("namespaces") as namespaces:
        assert namespaces.store("Tenant/acme").get("Theirs").content == "Kept apart"
    checkpoint = CheckpointStore("runs").load("Run/7")
    assert (checkpoint.revision, checkpoint.state) == (1, {"step": 1})
    assert EventLog("events.jsonl").read() == [{"type": "start"}]
