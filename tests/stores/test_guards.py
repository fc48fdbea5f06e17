import pytest

from flyto_memory import (
    Archive,
    Entry,
    FileStore,
    GuardRejected,
    InMemoryStore,
    Rename,
    Restore,
    SecretDetected,
    with_guard,
)

TOKEN = "ghp_" + "Zq81Lm4Tx0Vb7Rk2Wn5Yc9Hd3Jf6Gs1Pa8Ue"


@pytest.fixture(params=["file", "memory"])
def make(request, folder):
    return lambda *options: FileStore(folder, *options) if request.param == "file" else InMemoryStore(*options)


@pytest.mark.parametrize("change", [Rename("Deploy", TOKEN), Rename("Deploy", "Deploy", path=f"{TOKEN}.md")])
def test_a_rename_to_a_secret_is_refused(make, change):
    with make() as store:
        store.save(Entry("Deploy", content="On Tuesdays"))
        with pytest.raises(SecretDetected):
            store.apply([change])
        assert [(entry.name, entry.path) for entry in store.list()] == [("Deploy", "deploy.md")]


def test_a_secret_already_in_the_file_blocks_no_rename_or_restore(store, folder):
    (folder / "deploy.md").write_text(f"---\nname: Deploy\n---\nUse {TOKEN}\n")
    store.apply([Rename("Deploy", "Release"), Archive("Release")])
    assert store.apply([Restore("Release")]).entry.path == "release.md"


def test_a_secret_from_the_body_cannot_become_the_name(store, folder):
    (folder / "deploy.md").write_text(f"---\nname: Deploy\n---\nUse {TOKEN}\n")
    with pytest.raises(SecretDetected):
        store.apply([Rename("Deploy", TOKEN)])


def test_the_callers_guard_judges_a_rename_and_a_restore(make):
    seen, closed = [], []

    def guard(new, old):
        seen.append((new.name, old and old.name))
        if closed:
            raise GuardRejected("closed")

    with make(with_guard(guard)) as store:
        store.save(Entry("Deploy"))
        store.apply([Rename("Deploy", "Release"), Archive("Release")])
        closed.append(True)
        with pytest.raises(GuardRejected):
            store.apply([Restore("Release")])
        assert seen == [("Deploy", None), ("Release", "Deploy"), ("Release", None)]
        assert store.list() == []


def test_the_callers_guard_judges_an_undo_and_a_restored_backup(folder, tmp_path):
    def guard(new, old):
        if "Friday" in new.content:
            raise GuardRejected("never on Fridays")

    with FileStore(folder) as store:
        store.save(Entry("Deploy", content="On Friday"))
        backup = store.backup(tmp_path / "backup.tar.gz")
        store.save(Entry("Deploy", content="On Tuesday"))
    with FileStore(folder, with_guard(guard)) as store:
        for attempt in (store.undo, lambda: store.restore_backup(backup)):
            with pytest.raises(GuardRejected):
                attempt()
        assert store.get("Deploy").content == "On Tuesday"


def test_undo_brings_back_a_file_that_held_a_secret_so_that_it_can_be_erased(store, folder):
    (folder / "deploy.md").write_text(f"---\nname: Deploy\n---\nUse {TOKEN}\n")
    store.save(Entry("Deploy", content="Ask for the token"))
    store.undo()
    assert TOKEN in store.get("Deploy").content


@pytest.mark.parametrize(("path", "text"), [(f"{TOKEN}.md", "plain"), ("MEMORY.md", f"Use {TOKEN}")])
def test_a_backup_brings_no_secret_in_a_file_name_or_in_memory_md(store, tmp_path, path, text):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / path).write_text(text)
    with FileStore(tmp_path / "other") as other, pytest.raises(SecretDetected) as refusal:
        store.restore_backup(other.backup(tmp_path / "backup.tar.gz"))
    assert TOKEN not in str(refusal.value) and store.list() == []
