"""A change stands when this machine's sync state is lost, old, or one of two."""

import shutil

import pytest

from flyto_memory import Archive, Rename
from flyto_memory.stores.file.sync_folder import StoreFolder
from tests.sync.machines import everything_in, note

CHANGES = [
    lambda side: side.store.delete("Erased"),
    lambda side: side.store.apply([Archive("Archived")]),
    lambda side: side.store.apply([Rename("Renamed", "New name")]),
    lambda side: side.save("Edited", "second"),
    lambda side: side.store.undo(),
    lambda side: side.save("Edited", "third"),
]


@pytest.mark.parametrize("how", ["doubled", "doubled, by another URL", "lost", "put back"])
def test_each_change_stands(machine, bare_remote, tmp_path, monkeypatch, how):
    one = machine("one", conflicts="fail")
    monkeypatch.setenv("FLYTO_HOME", str(tmp_path / "home-0"))
    for name in ("Erased", "Archived", "Renamed", "Edited"):
        one.save(name, f"first text of {name}")
    one.sync()
    same = machine("one", remote=bare_remote.as_uri() if "URL" in how else bare_remote, conflicts="fail")
    for number, change in enumerate(CHANGES, 1):
        home = tmp_path / f"home-{number % 2 if 'doubled' in how else number}"
        if how == "put back":
            shutil.copytree(tmp_path / "home-0", home)
        monkeypatch.setenv("FLYTO_HOME", str(home))
        change(one)
        wanted = one.files()
        result = (same if number % 2 else one).sync()
        assert result.pushed and not result.pulled and one.files() == wanted
    other = machine("other")
    other.sync()
    assert other.files() == wanted
    assert '"path": "erased.md"' in everything_in(bare_remote)
    assert not any(b"erased.md" in path.read_bytes() for path in (one.folder / ".flyto").glob("sync-*"))


def test_with_no_ledger_the_stores_history_gives_the_bases(machine):
    one = machine("one", conflicts="fail")
    for name in ("Erased", "Archived", "Edited"):
        one.save(name, f"first text of {name}")
    one.sync()
    shutil.rmtree(one.engine().files.directory)
    (one.folder / one.engine().files.marker).write_text("None 0123\n")
    for number in (0, 1, 3):
        CHANGES[number](one)
    wanted = one.files()
    assert one.sync().pulled == () and one.files() == wanted


def test_what_was_private_stays_so_when_the_home_is_lost(machine, bare_remote):
    one = machine("one", shared=True)
    one.write("me.md", note("zanzibar", type="user"))
    one.sync()
    shutil.rmtree(one.engine().files.directory)
    one.write("me.md", "zanzibar, with no header")
    assert one.sync().held == ("me.md",)
    assert "zanzibar" not in everything_in(bare_remote)


def test_another_home_finishes_an_apply_that_was_cut_short(pair, tmp_path, monkeypatch):
    one, two = pair({"a.md": note("a")})
    one.write("b.md", note("b"))
    one.sync()
    write = StoreFolder.write

    def interrupted(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StoreFolder, "write", interrupted)
        two.sync()
    (one.folder / "b.md").unlink()
    one.sync()
    monkeypatch.setenv("FLYTO_HOME", str(tmp_path / "second home"))
    assert two.sync().pushed == () and list(two.files()) == ["a.md"]
