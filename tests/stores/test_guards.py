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
