import pytest

from flyto_memory import Entry, FileStore, GitSyncAdapter, with_sync
from tests.sync.machines import bare, everything_in


def synced(folder, remote):
    with FileStore(folder, with_sync(GitSyncAdapter(remote, shared=True))) as store:
        return store.sync()


@pytest.mark.parametrize("path", ["my-diet.md", "moved.md"])
@pytest.mark.parametrize("link", ["[Food](my-diet.md)", "[[My diet]]"])
def test_a_memory_saved_as_private_stays_so_though_no_sync_saw_it(store, folder, tmp_path, path, link):
    store.save(Entry("My diet", type="user", content="Eats only walrus on Mondays"))
    text = (folder / "my-diet.md").rename(folder / path).read_text()
    (folder / path).write_text(text.replace("type: user\n", ""))
    (folder / "MEMORY.md").write_text(f"- {link} walrus\n- shared line\n")
    remote = bare(tmp_path / "remote.git")
    assert "was private" in synced(folder, remote).reasons[path]
    assert "walrus" not in everything_in(remote) and "shared line" in everything_in(remote)
    (folder / path).write_text(text.replace("type: user", "type: project"))
    assert path in synced(folder, remote).pushed


def test_a_mark_goes_with_a_shareable_type_or_a_delete(store, folder):
    for release in (lambda: store.save(Entry("Diet", type="project")), lambda: store.delete("Diet")):
        store.save(Entry("Diet", type="user"))
        assert (folder / ".flyto" / "private").exists()
        release()
        assert not (folder / ".flyto" / "private").exists()
