import pytest

from flyto_memory import Entry
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.scan import folder_signature


@pytest.mark.parametrize("path", ["MEMORY.md", "a.md", ".archive/b.md", ".types/c.md"])
def test_the_signature_changes_with_anything_that_syncs(store, folder, path):
    store.save(Entry("A"))
    before = folder_signature(Folder(folder))
    (folder / "MEMORY.md").unlink()
    store.update_index()
    assert folder_signature(Folder(folder)) == before
    (folder / path).parent.mkdir(exist_ok=True)
    (folder / path).write_text("by hand\n")
    assert folder_signature(Folder(folder)) != before
