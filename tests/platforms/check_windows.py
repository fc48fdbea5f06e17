"""What differs on Windows: an open file cannot be replaced, and letter case is ignored."""

import _winapi
import contextlib
import os
import threading
from pathlib import Path

import pytest

from flyto_memory import Add, CommandModel, Entry, FileStore, FlytoMemoryError, Update, with_observer
from flyto_memory.folder.network import is_on_network

NOTE = b"---\nname: Heap limits\n---\nThe worker needs two gigabytes.\n"


@contextlib.contextmanager
def locked(path):
    """Opens a file so that others may only read it, as Word does."""
    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def test_a_save_lands_and_is_undone_while_its_files_are_open(store, folder):
    store.save(Entry("One", content="A long first text, which the next one must not leave a tail of."))
    with open(folder / "MEMORY.md"), open(folder / "one.md"):
        store.apply([Add(Entry("Two", content="Second."))])
        store.save(Entry("One", content="Short."))
        assert "two.md" in (folder / "MEMORY.md").read_text()
        assert store.get("One").content == "Short."
        store.undo()
    assert store.get("One").content.startswith("A long first text")


def test_a_locked_memory_md_stops_no_save_and_catches_up(folder):
    events = []
    with FileStore(folder, with_observer(events.append)) as store:
        store.save(Entry("One", content="First."))
        with locked(folder / "MEMORY.md"):
            store.save(Entry("Two", content="Second."))
        assert "memory_md.stale" in [event.name for event in events]
        store.save(Entry("Three", content="Third."))
    assert all(name in (folder / "MEMORY.md").read_text() for name in ("one.md", "two.md", "three.md"))


def test_a_locked_memory_fails_its_whole_batch_and_is_named(store, folder):
    store.save(Entry("One", content="First."))
    with locked(folder / "one.md"), pytest.raises(FlytoMemoryError, match=r"one\.md .*open in another program"):
        store.apply([Add(Entry("Two", content="Second.")), Update(Entry("One", content="Changed."))])
    assert [(entry.name, entry.content) for entry in store.list()] == [("One", "First.")]


def test_a_delete_waits_for_a_brief_reader(store, folder):
    store.save(Entry("One", content="First."))
    threading.Timer(0.7, os.close, [os.open(folder / "one.md", os.O_RDONLY)]).start()
    store.delete("One")
    assert not (folder / "one.md").exists()


@pytest.mark.parametrize("name", ["memory.md", "Memory.md"])
def test_a_memory_called_memory_md_is_not_taken_for_the_index(store, folder, name):
    (folder / name).write_bytes(NOTE)
    store.save(Entry("One", content="First."))
    assert (folder / name).read_bytes() == NOTE
    assert sorted(entry.path for entry in store.list()) == [name, "one.md"]
    assert "one.md" in store.index_text()
    store.save(Entry("Heap limits", content="Three gigabytes."))
    assert store.get("Heap limits").content == "Three gigabytes."


def test_the_index_is_not_taken_for_a_memory_called_memory_md(store, folder):
    store.save(Entry("One", content="First."))
    before = (folder / "MEMORY.md").read_bytes()
    with pytest.raises(FlytoMemoryError):
        store.save(Entry("Heap limits", content="Two gigabytes.", path="memory.md"))
    assert (folder / "MEMORY.md").read_bytes() == before


def test_a_model_command_comes_from_the_path_and_not_from_the_project(tmp_path, monkeypatch):
    Path("model.cmd").write_text("@echo planted\n")
    with pytest.raises(FlytoMemoryError, match="no such program"):
        CommandModel(["model.cmd"])("", "hi")
    (tmp_path / "model.cmd").write_text("@echo installed\n")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert CommandModel(["model"])("", "hi") == "installed"


def test_a_server_s_path_is_on_the_network_and_a_drive_s_is_not():
    assert is_on_network(r"\\server\share\memory") and is_on_network(r"\\?\UNC\server\share\memory")
    assert not is_on_network(r"C:\memory") and not is_on_network(r"\\?\C:\memory")
