"""The branches for macOS, with its system calls played by the test."""

import errno
import os
from types import SimpleNamespace

import pytest

from flyto_memory import Entry, FileStore, FlytoMemoryError, with_watcher
from flyto_memory.folder import paths, watcher

fcntl = pytest.importorskip("fcntl")
MACOS = SimpleNamespace(platform="darwin")


@pytest.fixture
def flushes(monkeypatch):
    """Records each flush. `refusal` is the error number that a full one fails with."""
    seen = SimpleNamespace(full=[], plain=[], refusal=0)

    def control(descriptor, command):
        assert command == 51
        if seen.refusal:
            raise OSError(seen.refusal, os.strerror(seen.refusal))
        seen.full.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(paths, "sys", MACOS)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", seen.plain.append)
    return seen


def test_a_save_flushes_its_file_and_folder_through_the_drive_s_cache(store, folder, flushes):
    store.save(Entry("One", content="First."))
    assert {(folder / "one.md").stat().st_ino, folder.stat().st_ino} <= set(flushes.full)
    assert flushes.plain == []


def test_a_volume_with_no_full_flush_gets_a_plain_one(store, flushes):
    flushes.refusal = errno.ENOTSUP
    store.save(Entry("One", content="First."))
    assert flushes.plain


def test_a_failing_disk_is_not_hidden_by_a_plain_flush(store, flushes):
    flushes.refusal = errno.EIO
    with pytest.raises(FlytoMemoryError, match=os.strerror(errno.EIO)):
        store.save(Entry("One", content="First."))


def test_an_edit_whose_event_was_dropped_is_seen(folder, monkeypatch):
    monkeypatch.setattr(watcher, "sys", MACOS)
    monkeypatch.setattr(watcher.Watcher, "_note", lambda self, path: None)
    with FileStore(folder, with_watcher()) as store:
        store.save(Entry("One", content="First."))
        assert store.search("canteen") == []
        (folder / "one.md").write_text("The canteen opens at one.")
        assert len(store.search("canteen")) == 1
