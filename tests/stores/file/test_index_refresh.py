import os
import random
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest
from watchdog.events import EventsLostEvent

from flyto_memory import Add, Entry, FileStore, ReadOnly, with_observer, with_watcher
from flyto_memory.folder.watcher import Watcher
from flyto_memory.stores.file import index_refresh
from flyto_memory.stores.inner import inner
from tests.faults import in_child, needs_fork


def found(store, query):
    return [match.entry.path for match in store.search(query)]


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(index_refresh, "LARGE", 0)


@pytest.mark.parametrize("options", [[], [with_watcher()]])
def test_the_next_read_sees_each_hand_edit(folder, options):
    with FileStore(folder, *options) as store:
        assert store.list() == []
        (folder / "a.md").write_text("walrus")
        assert found(store, "walrus") == ["a.md"]
        (folder / "a.md").write_text("badger")
        assert (found(store, "badger"), found(store, "walrus")) == (["a.md"], [])
        (folder / "sub").mkdir()
        (folder / "a.md").rename(folder / "sub" / "b.md")
        assert found(store, "badger") == ["sub/b.md"]
        (folder / "sub").rename(folder / "moved")
        assert found(store, "badger") == ["moved/b.md"]
        shutil.rmtree(folder / "moved")
        assert found(store, "badger") == []


def test_an_edit_that_keeps_size_and_mtime_is_seen(store, folder):
    path = folder / "a.md"
    for word in ("walrus", "badger"):
        path.write_text(word)
        os.utime(path, (1e9, 1e9))
        assert found(store, word) == ["a.md"]


def test_a_watched_store_does_not_scan_and_survives_lost_events(folder, monkeypatch):
    with FileStore(folder, with_watcher()) as store:
        store.list()
        with monkeypatch.context() as patch:
            patch.setattr(index_refresh, "Listing", None)
            (folder / "a.md").write_text("walrus")
            assert found(store, "walrus") == ["a.md"]
        note = Watcher._note
        monkeypatch.setattr(Watcher, "_note", lambda self, path: path or note(self, None))
        (folder / "b.md").write_text("badger")
        assert found(store, "badger") == []
        inner(store).disk.cache._watcher.dispatch(EventsLostEvent(""))
        assert found(store, "badger") == ["b.md"]


def test_a_folder_that_cannot_be_watched_is_scanned(folder, monkeypatch):
    def refuse(*arguments):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr(Watcher, "__init__", refuse)
    with FileStore(folder, with_watcher()) as store:
        store.list()
        (folder / "a.md").write_text("walrus")
        assert found(store, "walrus") == ["a.md"]


def test_a_large_folder_sees_new_moved_and_removed_files_at_once(store, folder, large):
    store.save(Entry("Ours", content="walrus"))
    (folder / "new.md").write_text("badger")
    assert found(store, "badger") == ["new.md"]
    (folder / "new.md").rename(folder / "ours.md")
    assert (found(store, "badger"), found(store, "walrus")) == (["ours.md"], [])
    (folder / "ours.md").unlink()
    assert store.list() == []


def test_a_large_folder_reads_hits_from_their_files_and_sweeps_for_the_rest(store, folder, large, monkeypatch):
    store.apply([Add(Entry("A", content="walrus")), Add(Entry("B", content="otter"))])
    os.utime(folder, (1e9, 1e9))
    store.list()
    (folder / "a.md").write_text("walrus, edited")
    (folder / "b.md").write_text("badger")
    assert store.search("walrus")[0].entry.content == "walrus, edited"
    assert found(store, "badger") == []
    monkeypatch.setattr(index_refresh, "SWEEP_SECONDS", 0)
    assert found(store, "badger") == ["b.md"]


def test_a_hurried_read_answers_and_the_next_goes_on(folder, monkeypatch):
    monkeypatch.setattr(index_refresh, "_HURRIED_CHUNK", 2)
    for number in range(5):
        (folder / f"{number}.md").write_text("walrus")
        os.utime(folder / f"{number}.md", (1e9, 1e9))
    monkeypatch.setattr(index_refresh, "_is_recent", lambda *times: False)
    with FileStore(folder, lambda settings: settings._replace(index_seconds=0.0)) as store:
        progress = [(len(found(store, "walrus")), inner(store).disk.cache.behind) for _ in range(3)]
    assert progress == [(2, True), (4, True), (5, False)]


def overwrite_pages(path):
    data = bytearray(path.read_bytes())
    data[4096:] = random.Random(1).randbytes(len(data) - 4096)
    path.write_bytes(data)


def run_sql(statement):
    def damage(path):
        db = sqlite3.connect(path)
        db.executescript(statement)
        db.close()

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: (path.unlink(), path.mkdir()),
        overwrite_pages,
        run_sql("DROP TABLE terms"),
        run_sql("PRAGMA user_version = 7"),
        run_sql("UPDATE docs SET header = '{'"),
    ],
)
def test_a_lost_or_damaged_index_changes_no_answer(store, folder, damage):
    store.apply([Add(Entry(f"Note {n}", content="walrus " * (n % 3 + 1))) for n in range(70)])
    store.save(Entry("Note 3", content="walrus walrus walrus"))
    answers = store.search("walrus"), store.list()
    store.close()
    damage(folder / ".flyto" / "index.sqlite")
    assert (store.search("walrus"), store.list()) == answers
    assert store.save(Entry("After")).entry == store.get("After")


def test_a_long_first_index_reports_progress(folder, monkeypatch):
    monkeypatch.setattr(index_refresh, "_CHUNK", 2)
    monkeypatch.setattr(index_refresh, "_WORTH_PROGRESS", 2)
    for number in range(5):
        (folder / f"{number}.md").write_text("x")
    events = []
    with FileStore(folder, with_observer(events.append)) as store:
        store.list()
    assert [event.data["done"] for event in events if event.name == "index.progress"] == [0, 2, 4, 5]


@needs_fork
def test_a_read_only_folder_can_be_searched():
    # Not under tmp_path, which the unprivileged child could not enter.
    with tempfile.TemporaryDirectory() as name:
        with FileStore(name) as store:
            store.save(Entry("Walrus"))
            store.search("walrus")
        shutil.rmtree(Path(name, ".flyto"))
        os.chmod(name, 0o555)

        def use():
            if os.geteuid() == 0:
                os.setuid(65534)
            store = FileStore(name)
            assert found(store, "walrus") == ["walrus.md"]
            with pytest.raises(ReadOnly):
                store.save(Entry("B"))

        assert in_child(use) == 0
