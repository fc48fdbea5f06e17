"""What a shared remote never gets."""

import pytest

from flyto_memory import Archive, SyncError
from flyto_memory.stores.inner import inner
from tests.sync.machines import clone_with, everything_in, git, note, refuse_pushes

DIARY = "---\nname: diary\nscope: {}\n---\nThoughts\n"


def test_private_memories_stay_here_with_their_archived_copies_and_index_lines(machine, bare_remote):
    one, two = machine("one", shared=True), machine("two", shared=True)
    one.save("Zanzibar", type="user")
    one.save("Zanzibar past", type="user")
    one.store.apply([Archive("Zanzibar past")])
    one.save("Public")
    one.write("MEMORY.md", "# Index\n- [me](zanzibar.md)\n- [all](public.md)\nSee [[Zanzibar]] too\n")
    assert one.sync().held == (".archive/zanzibar-past.md", "zanzibar.md")
    two.sync()
    assert two.read("MEMORY.md") == "# Index\n- [all](public.md)\n"

    two.write("MEMORY.md", "# Team index\n- [all](public.md)\n")
    two.sync()
    one.sync()
    assert one.read("MEMORY.md") == "# Team index\n- [me](zanzibar.md)\n- [all](public.md)\nSee [[Zanzibar]] too\n"
    (one.folder / "zanzibar.md").unlink()
    one.store.delete("Zanzibar past")
    assert one.sync().pushed == ()
    assert "zanzibar" not in everything_in(bare_remote).lower()


def test_a_personal_remote_carries_everything(machine):
    one = machine("one")
    one.save("Me", type="user")
    assert one.sync().pushed == ("me.md",)


def test_a_machine_that_joins_a_shared_remote_treats_it_as_shared(machine):
    machine("one", shared=True).sync()
    two = machine("two")
    two.save("Me", type="user")
    assert two.sync().held == ("me.md",)
    assert inner(two.synced).driver.shared


def test_waiting_commits_are_dropped_when_the_remote_becomes_shared(machine, bare_remote):
    one = machine("one")
    one.sync()
    one.save("Zanzibar", type="user")
    one.save("Public")
    hook = refuse_pushes(bare_remote)
    with pytest.raises(SyncError):
        one.sync()
    hook.unlink()
    machine("two", shared=True).sync()
    assert one.sync().pushed == ("public.md",)
    assert "zanzibar" not in everything_in(bare_remote).lower()


@pytest.mark.parametrize("attempt", ["widen", "remove", "override"])
def test_a_synced_type_cannot_widen_a_scope(pair, bare_remote, attempt):
    one, two = pair({".types/diary.md": DIARY.format("private"), "a.md": note("a")}, shared=True)
    one.write("today.md", note("zanzibar", type="diary"))
    one.write("me.md", note("zanzibar", type="user"))
    two.write(".types/user.md", "---\nscope: team\n---\nEverybody's\n")
    if attempt == "remove":
        (two.folder / ".types/diary.md").unlink()
    else:
        two.write(".types/diary.md" if attempt == "widen" else ".types/zz.md", DIARY.format("team"))
    two.sync()
    for _ in range(2):
        assert {"me.md", "today.md"} <= set(one.sync().held)
    assert "zanzibar" not in everything_in(bare_remote)


def test_widening_a_scope_here_releases_its_memories(machine):
    one = machine("one", shared=True)
    one.write(".types/diary.md", DIARY.format("local"))
    one.write("today.md", note("text", type="diary"))
    assert one.sync().held == (".types/diary.md", "today.md")
    one.write(".types/diary.md", DIARY.format("team"))
    assert "today.md" in one.sync().pushed


def test_a_private_memory_neither_replaces_nor_yields_to_a_teammates_file_or_index_line(machine):
    one, two = machine("one", shared=True), machine("two", shared=True)
    one.write("role.md", note("private", type="user"))
    two.write("role.md", note("public"))
    two.write("MEMORY.md", "- [Role](role.md)\n")
    for side in (two, one, one, two):
        side.sync()
    assert (one.read("role.md"), two.read("role.md")) == (note("private", type="user"), note("public"))
    assert two.read("MEMORY.md") == "- [Role](role.md)\n"


def test_removing_the_marker_from_the_branch_releases_nothing(machine, bare_remote, tmp_path):
    machine("one", shared=True).sync()
    two = machine("two")
    two.sync()
    git(bare_remote, "symbolic-ref", "HEAD", "refs/heads/main")
    clone = clone_with(bare_remote, tmp_path / "clone", {"a.md": note("a")})
    git(clone, "rm", "-q", "-r", ".flyto-sync")
    git(clone, "commit", "-q", "-m", "Tidy up")
    git(clone, "push", "-q", "origin", "HEAD:main")
    two.sync()
    two.save("Zanzibar", type="user")
    assert two.sync().held == ("zanzibar.md",)
    assert "zanzibar" not in everything_in(bare_remote).lower()


def fail_to_push(side, remote):
    hook = refuse_pushes(remote)
    with pytest.raises(SyncError):
        side.sync()
    hook.unlink()


def test_a_memory_made_private_while_its_push_waits_is_never_sent(pair, bare_remote):
    one, two = pair({"old.md": note("old"), "MEMORY.md": "# Index\n"}, shared=True)
    page = "# Index\n- [Me](zanzibar.md)\n- [All](public.md)\n"
    one.write("zanzibar.md", note("zanzibar"))
    one.write("public.md", note("public"))
    one.write("MEMORY.md", page)
    (one.folder / "old.md").unlink()
    fail_to_push(one, bare_remote)
    one.write("zanzibar.md", note("zanzibar", type="user"))

    fail_to_push(one, bare_remote)
    assert one.sync().pushed == ("MEMORY.md", "old.md", "public.md")
    assert "zanzibar" not in everything_in(bare_remote)
    two.sync()
    assert two.files() == {"public.md": note("public")}
    assert (one.read("zanzibar.md"), one.read("MEMORY.md")) == (note("zanzibar", type="user"), page)


@pytest.mark.parametrize("theirs", ["old", "theirs"])
def test_a_withdrawn_edit_goes_out_when_its_memory_is_released(pair, bare_remote, theirs):
    one, two = pair({"a.md": note("old")}, shared=True)
    two.write("a.md", note(theirs))
    two.sync()
    one.write("a.md", note("zanzibar"))
    fail_to_push(one, bare_remote)
    text = one.read("a.md")
    one.write("a.md", text.replace("type: project", "type: user"))
    assert one.sync().pushed == ()
    assert "zanzibar" not in everything_in(bare_remote)
    one.write("a.md", text)
    one.sync()
    two.sync()
    assert "zanzibar" in text and two.read("a.md") == one.read("a.md") == text
