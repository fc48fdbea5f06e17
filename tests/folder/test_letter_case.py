import pytest

from flyto_memory import Entry, Rename


@pytest.mark.parametrize("path", ["Queue.md", "QUEUE.md", "queue.md", "notes/Queue.MD"])
def test_a_rename_that_changes_only_letter_case_keeps_its_file(store, path):
    store.save(Entry("Queue", content="Refunds first.", path=path))
    store.apply([Rename("Queue", "qUEUE")])
    assert [(entry.name, entry.path, entry.content) for entry in store.list()] == [("qUEUE", path, "Refunds first.")]
