import os
import sys

import pytest

from flyto_memory import ConfigError, Entry, FileStore, UnsafePath, with_observer, with_strict_symlinks
from tests.faults import stored

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links, FIFOs and system folders")


@pytest.fixture
def outside(tmp_path):
    path = tmp_path / "outside"
    path.mkdir()
    (path / "private.md").write_text("not for the store\n")
    return path


@pytest.mark.parametrize(
    "path",
    ["../x.md", "a/../../x.md", "/tmp/x.md", "C:/x.md", "\\\\host\\x.md", ".flyto/x.md", "x.py", "MEMORY.md", "nul.md"],
)
def test_a_path_that_is_no_place_for_a_memory_is_refused(store, tmp_path, path):
    with pytest.raises(UnsafePath):
        store.save(Entry("A", path=path))
    assert not list(tmp_path.rglob("*.md"))
    assert store.get(path) is None


@pytest.mark.parametrize("root", ["/etc/memory", "/proc/self", "/sys", "/dev/memory", "/"])
def test_a_system_folder_is_refused(root):
    with pytest.raises(UnsafePath, match="system folder"):
        FileStore(root)


def test_a_file_is_not_a_folder(outside):
    with pytest.raises(ConfigError, match="is a file"):
        FileStore(outside / "private.md")


def test_links_that_leave_are_neither_read_nor_written(store, folder, outside):
    (folder / "file.md").symlink_to(outside / "private.md")
    (folder / "dir").symlink_to(outside)
    (folder / "MEMORY.md").symlink_to(outside / "private.md")
    for path in ("file.md", "dir/new.md"):
        with pytest.raises(UnsafePath):
            store.save(Entry("A", path=path))
    receipt = store.save(Entry("file"))
    assert "MEMORY.md" in receipt.warnings[0]
    assert store.list() == [receipt.entry]
    assert "not for" not in store.index_text()
    assert (folder / "MEMORY.md").is_symlink()
    assert stored(outside) == {"private.md": b"not for the store\n"}


def test_a_linked_state_folder_is_never_written(store, folder, outside):
    (folder / ".flyto").symlink_to(outside)
    (folder / "a.md").write_text("walrus\n")
    assert store.search("walrus")
    with pytest.raises(UnsafePath):
        store.save(Entry("B"))
    assert os.listdir(outside) == ["private.md"]


def test_links_that_stay_inside_are_followed_kept_and_logged(folder, tmp_path):
    (folder / ".kept").mkdir()
    (folder / ".kept" / "a.md").write_text("---\nname: A\n---\nOld\n")
    (folder / "a.md").symlink_to(".kept/a.md")
    (folder / "b.md").write_text("B\n")
    (folder / "alias.md").symlink_to("b.md")
    (folder / "loop").symlink_to(".")
    (tmp_path / "root").symlink_to(folder)
    events = []
    with FileStore(tmp_path / "root", with_observer(events.append)) as store:
        store.save(Entry("A", content="New"))
        assert sorted(entry.path for entry in store.list()) == ["a.md", "b.md"]
        assert store.get("alias.md").content == "B"
    assert (folder / "a.md").is_symlink()
    assert (folder / ".kept" / "a.md").read_text().endswith("New\n")
    assert {e.data["path"] for e in events if e.name == "link.followed"} >= {"a.md", str(tmp_path / "root")}

    with pytest.raises(UnsafePath):
        FileStore(tmp_path / "root", with_strict_symlinks())
    with FileStore(folder, with_strict_symlinks()) as strict:
        assert [entry.path for entry in strict.list()] == ["b.md"]


def test_one_bad_file_never_hides_the_others(folder):
    os.mkfifo(folder / "pipe.md")
    os.mkfifo(folder / "MEMORY.md")
    (folder / "huge.md").write_text("x" * (2**20 + 1))
    (folder / "wide.md").write_text("---\nname: A\n" + "key: value\n" * 7000 + "---\n")
    (folder / "dangling.md").symlink_to("nowhere.md")
    (folder / "good.md").write_text("Good\n")
    events = []
    with FileStore(folder, with_observer(events.append)) as store:
        assert [entry.name for entry in store.list()] == ["good"]
        assert store.save(Entry("pipe")).entry.path == "pipe-2.md"
        assert store.delete("huge.md")
    skipped = {event.data["path"] for event in events if event.name == "file.skipped"}
    assert skipped == {"pipe.md", "huge.md", "wide.md"}
