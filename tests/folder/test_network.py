"""A folder is made to look like a network's by a mount table of our own."""

import contextlib
import os
import sqlite3
import sys

import pytest

from flyto_memory import Entry, FileStore, with_observer, with_watcher
from flyto_memory.folder import network

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's mount table")


@pytest.fixture
def mount(folder, tmp_path, monkeypatch):
    def mount(kind):
        device = os.stat(folder).st_dev
        (tmp_path / "mounts").write_text(
            "20 1 0:99999 / /elsewhere rw - nfs4 host:/other rw\n"
            f"21 1 {os.major(device)}:{os.minor(device)} / /my\\040files rw shared:1 - {kind} host:/files rw\n"
        )
        monkeypatch.setattr(network, "_MOUNTS", str(tmp_path / "mounts"))

    return mount


def journal_mode(folder):
    with contextlib.closing(sqlite3.connect(folder / ".flyto/index.sqlite")) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "smb3", "9p", "fuse.sshfs", "ext4", "btrfs", "overlay", "fuseblk"])
def test_a_file_system_is_told_by_its_type(folder, mount, kind):
    mount(kind)
    assert network.is_on_network(str(folder)) == (kind not in ("ext4", "btrfs", "overlay", "fuseblk"))


@pytest.mark.parametrize("made_on", ["ext4", "nfs4"])
def test_the_index_of_a_network_folder_uses_no_write_ahead_log(folder, mount, made_on):
    mount(made_on)
    with FileStore(folder) as store:
        store.save(Entry("One", content="The bank closes at noon."))
    assert journal_mode(folder) == ("wal" if made_on == "ext4" else "delete")
    mount("nfs4")
    events = []
    with FileStore(folder, with_observer(events.append)) as one, FileStore(folder, with_observer(events.append)) as two:
        assert len(one.search("bank")) == 1
        two.save(Entry("Two", content="The bank opens at nine."))
        one.delete("One")
        assert [match.entry.name for match in two.search("bank")] == ["Two"]
        assert not [name for name in os.listdir(folder / ".flyto") if name.endswith(("-wal", "-shm"))]
    assert journal_mode(folder) == "delete" and b"noon" not in (folder / ".flyto/index.sqlite").read_bytes()
    assert not {event.name for event in events} & {"index.in_memory", "index.rebuilt"}


def test_a_network_folder_is_scanned_instead_of_watched(folder, mount):
    mount("cifs")
    events = []
    with FileStore(folder, with_watcher(), with_observer(events.append)) as store:
        assert store.list() == []
        (folder / "one.md").write_text("Written by another machine.")
        assert len(store.list()) == 1
    assert ["network" in event.data["reason"] for event in events if event.name == "watcher.unavailable"] == [True]
