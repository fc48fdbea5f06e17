import io
import tarfile
from dataclasses import replace

import pytest

from flyto_memory import (
    Add,
    Archive,
    ConfigError,
    Entry,
    FileStore,
    FlytoMemoryError,
    InvalidEntry,
    NotFound,
    Rename,
    RevisionConflict,
    Supersede,
    UnsafePath,
    with_observer,
)
from flyto_memory.folder import history
from tests.faults import stored


def test_undo_restores_every_byte_and_can_be_undone(store, folder):
    (folder / "MEMORY.md").write_text("- [A](a.md) — mine\n- [B](b.md)\n")
    store.apply([Add(Entry(name, content="see [[A]]")) for name in "ABC"])
    before = stored(folder)
    store.apply([Rename("A", "Z"), Archive("B"), Supersede("C", Entry("D"))])
    after = stored(folder)
    store.undo()
    assert stored(folder) == before
    store.undo()
    assert stored(folder) == after
    assert [batch.action for batch in store.history()] == ["undo 3", "undo 2", "rename, archive, supersede", "add"]
    assert [batch.id for batch in store.history(name="Z", limit=9)] == [4, 3, 2, 1]


def test_undo_never_overwrites_a_later_edit(store, folder):
    first = store.save(Entry("A", content="1"))
    other = store.save(Entry("B"))
    (folder / "a.md").write_text("by hand\n")
    with pytest.raises(RevisionConflict, match=r"a\.md changed after batch 1"):
        store.undo(batch=first.batch)
    store.undo(batch=other.batch)
    assert [entry.content for entry in store.list()] == ["by hand"]


def test_there_may_be_nothing_to_undo(store):
    with pytest.raises(NotFound, match="nothing to undo"):
        store.undo()
    store.save(Entry("A"))
    store.delete("A")
    with pytest.raises(NotFound, match="erased"):
        store.undo()


def test_history_is_bounded(store, folder, monkeypatch):
    monkeypatch.setattr(history, "KEPT_BYTES", 1_000_000)
    for number in range(8):
        store.save(Entry("A", content=str(number) * 300_000))
    assert sum(path.stat().st_size for path in folder.glob(".flyto/history/*")) <= 1_000_000
    store.undo()
    assert store.get("A").content[0] == "6"


def test_delete_leaves_the_text_in_no_file(store, folder):
    store.apply([Add(Entry(f"Other {n}", content=f"filler {n}")) for n in range(300)])
    (folder / "MEMORY.md").write_text("- [Old](old.md) — quokkahook\n- [Other](other-1.md)\n")
    first = store.apply([Add(Entry("Old", description="quokkahead", content="quokkaone"))], key="k").entry
    store.apply([Archive("Other 1")])
    store.save(replace(first, content="quokkatwo"))
    store.apply([Rename("Old", "New")])
    kept = store.save(Entry("Other 2", content="changed"))
    with FileStore(folder) as reader:
        assert reader.search("quokkatwo")[0].entry.name == "New"
        assert store.delete("New")
        assert [path for path in folder.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()] == []
        assert reader.search("quokkatwo") == []
    assert not store.delete("New")
    store.undo(batch=kept.batch)
    assert store.get("Other 2").content == "filler 2"


def test_erasing_a_namesake_cannot_make_an_undo_lose_the_archived_one(store):
    store.save(Entry("A", content="keep"))
    archived = store.apply([Archive("A")])
    store.save(Entry("A", content="erase"))
    store.delete("A")
    store.undo(batch=archived.batch)
    assert store.get("A").content == "keep"


def test_a_backup_restores_as_one_batch(store, folder, tmp_path):
    (folder / "MEMORY.md").write_text("Mine\n")
    store.apply([Add(Entry("A", content="1")), Add(Entry("B", path="sub/b.md")), Add(Entry("C")), Archive("C")])
    path = store.backup(tmp_path / "b.tar.gz")
    with tarfile.open(path) as archive:
        assert sorted(archive.getnames()) == sorted(stored(folder))
    with pytest.raises(ConfigError, match="already exists"):
        store.backup(path)
    with FileStore(tmp_path / "new") as new:
        new.restore_backup(path)
        assert stored(new.dir) == stored(folder)
    store.apply([Add(Entry("A", content="2"), replace=True), Add(Entry("Since"))])
    store.restore_backup(path)
    assert (store.get("A").content, bool(store.get("Since"))) == ("1", True)
    store.undo()
    assert store.get("A").content == "2"


def test_a_bad_backup_restores_nothing(store, tmp_path):
    path = tmp_path / "b.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name in ("good.md", "../escape.md"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(UnsafePath):
        store.restore_backup(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InvalidEntry, match="not a whole"):
        store.restore_backup(path)
    assert not list(tmp_path.rglob("*.md"))


def test_a_file_past_a_limit_comes_back_from_a_backup_with_the_rest(store, folder, tmp_path):
    (folder / "wordy.md").write_text(f"---\ndescription: {'x' * 3000}\n---\n")
    (folder / "huge.md").write_text("x" * 2**21)
    store.save(Entry("A"))
    with FileStore(tmp_path / "new") as new:
        new.restore_backup(store.backup(tmp_path / "b.tar.gz"))
        assert stored(new.dir) == stored(folder)


def test_a_backup_says_what_it_leaves_out_and_why_it_failed(folder, tmp_path):
    (tmp_path / "outside.md").write_text("Elsewhere")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    events = []
    with FileStore(folder, with_observer(events.append)) as store, pytest.raises(FlytoMemoryError, match="another"):
        store.backup(tmp_path / "outside.md" / "b.tar.gz")
    assert [event.data["path"] for event in events if event.name == "file.skipped"] == ["link.md"]


def test_delete_erases_the_history_of_a_file_that_was_moved_by_hand(store, folder):
    store.save(Entry("A", content="walrus one"))
    store.save(Entry("A", content="walrus two"))
    (folder / "a.md").rename(folder / "b.md")
    store.delete("A")
    assert not [path for path in folder.rglob("*") if path.is_file() and b"walrus" in path.read_bytes()]
