import itertools
import os
import shutil

import pytest

from flyto_memory import Add, Archive, Delete, Entry, FileStore, Rename, StorageError, Update
from flyto_memory.workspace.checks import upgrade
from tests.faults import Crash, at_step, crash, disk_full, killed_at, needs_fork, stored

BATCH = [
    Update(Entry("a", content="new")),
    Rename("b", "moved"),
    Archive("c"),
    Delete("d"),
    Add(Entry("e", path="x/e.md")),
]
BEFORE = {"a.md": "old", "b.md": "old", "c.md": "old", "d.md": "old"}
AFTER = {"a.md": "new", "moved.md": "old", "x/e.md": ""}


@pytest.fixture
def copies(tmp_path):
    """Fresh copies of one small store, numbered from 1."""
    with FileStore(tmp_path / "seed") as store:
        store.apply([Add(Entry(name, content="old")) for name in "abcd"])
    return ((step, shutil.copytree(tmp_path / "seed", tmp_path / str(step))) for step in itertools.count(1))


def contents(folder):
    with FileStore(folder) as store:
        found = {entry.path: entry.content for entry in store.list()}
    assert all(f"({path})" in (folder / "MEMORY.md").read_text() for path in found)
    assert (folder / ".archive" / "c.md").exists() == ("c.md" not in found)
    return found


@pytest.mark.slow
@needs_fork
def test_a_kill_at_any_step_leaves_all_of_a_batch_or_none(copies):
    outcomes = []
    for step, folder in copies:
        killed = killed_at(step, lambda folder=folder: FileStore(folder).apply(BATCH, key="k"))
        outcomes.append(contents(folder))
        with FileStore(folder) as store:
            assert store.apply(BATCH, key="k").replayed == (outcomes[-1] == AFTER)
        assert contents(folder) == AFTER
        assert not list(folder.glob(".flyto/stage-*"))
        if not killed:
            break
    dropped = outcomes.count(BEFORE)
    assert outcomes == [BEFORE] * dropped + [AFTER] * (len(outcomes) - dropped)
    assert 5 < dropped < len(outcomes) - 5


def test_a_full_disk_at_any_step_leaves_the_old_state_whole(copies):
    for step, folder in copies:
        before = stored(folder)
        try:
            with FileStore(folder) as store, at_step(step, disk_full, calls=("write", "fsync", "replace")):
                store.apply(BATCH)
        except StorageError as error:
            assert "No space left" in str(error)
            assert stored(folder) == before
            assert contents(folder) == BEFORE
        else:
            break
    assert step > 20
    assert contents(folder) == AFTER


def test_a_hand_edit_made_before_recovery_is_kept_beside_ours(copies):
    _, folder = next(copies)
    with FileStore(folder) as store, at_step(2, crash, calls=("replace",)), pytest.raises(Crash):
        store.save(Entry("a", content="ours"))
    (folder / "a.md").write_text("theirs\n")
    with FileStore(folder) as store:
        assert (store.get("a.md").content, store.get("a-recovered.md").content) == ("theirs", "ours")


def test_an_edit_between_plan_and_commit_is_planned_again(store, folder):
    store.save(Entry("a"))
    memory_md = folder / "MEMORY.md"
    with at_step(1, lambda: memory_md.write_text("Typed just now\n"), calls=("fsync",)):
        store.save(Entry("b"))
    assert memory_md.read_text().startswith("Typed just now\n")
    assert "(b.md)" in memory_md.read_text()


@pytest.mark.skipif(os.name != "posix", reason="folders cannot be synced")
def test_a_save_syncs_the_file_before_its_rename_and_the_folder_after(store, folder, monkeypatch):
    store.save(Entry("first"))
    log, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda fd: (log.append(os.fstat(fd).st_ino), fsync(fd)))
    monkeypatch.setattr(os, "replace", lambda a, b: (log.append(os.path.basename(b)), replace(a, b)))
    store.save(Entry("a"))
    assert log.index((folder / "a.md").stat().st_ino) < log.index("journal") < log.index("a.md")
    assert folder.stat().st_ino in log[log.index("a.md") :]


def test_a_journal_that_is_not_ours_writes_nothing(folder, tmp_path):
    (folder / ".flyto").mkdir()
    (folder / ".flyto" / "stage-000000000001-0").write_text("planted")
    (folder / ".flyto" / "journal").write_text('["1", [["../planted.md", null, "x"]], ""]')
    with FileStore(folder) as store:
        assert store.list() == []
    assert not list(tmp_path.rglob("planted.md"))


@needs_fork
def test_a_migration_killed_midway_resumes_and_loses_nothing(copies):
    def rename_key(document):
        if "created" in document.fields:
            document.set("born", document.raw("created").strip())
            document.set("created", None)

    steps = {1: rename_key, 2: lambda document: document.set("shape", "three")}
    partial = 0
    for step, folder in itertools.islice(copies, 12):
        before = stored(folder)
        killed_at(step * 6, lambda folder=folder: upgrade(FileStore(folder), steps, batch=1))
        with FileStore(folder) as store:
            partial += 0 < upgrade(store, steps, batch=1) < 4
            assert upgrade(store, steps) == 0
        for name in BEFORE:
            expected = before[name].replace(b"version: 1", b"version: 3").replace(b"created:", b"born:")
            assert sorted(stored(folder)[name].split(b"\n")) == sorted([*expected.split(b"\n"), b"shape: three"])
    assert partial


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_an_update_keeps_the_files_owner(store, folder):
    store.save(Entry("A"))
    os.chown(folder / "a.md", 1234, 2345)
    store.save(Entry("A", content="new"))
    status = (folder / "a.md").stat()
    assert (status.st_uid, status.st_gid) == (1234, 2345)
