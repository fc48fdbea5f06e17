"""What becomes of files when two machines change them."""

import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flyto_memory import Archive, GuardRejected, Rename, SyncConflict, SyncError, with_guard, with_secret_guard
from flyto_memory.core.errors import StorageError
from flyto_memory.stores.file.sync_folder import StoreFolder
from flyto_memory.sync.git.remote import GitRemote
from tests.sync.machines import SECRET, clone_with, everything_in, git, note

MANY = {f"{number}.md": note(f"text {number}") for number in range(6)}


def clash(pair, conflicts):
    one, two = pair({"a.md": note("old"), "b.md": note("old"), "c.md": note("1\n2\n3")}, conflicts=conflicts)
    one.write("a.md", note("from one"))
    one.write("b.md", note("only one changed this"))
    one.write("c.md", note("ONE\n2\n3"))
    one.sync()
    two.write("a.md", note("from two"))
    two.write("c.md", note("1\n2\nTWO"))
    two.write("d.md", note("only two has this"))
    return one, two


def test_folders_with_unrelated_histories_become_their_union(machine):
    one, two = machine("one"), machine("two")
    for side, name in ((one, "First"), (two, "Second")):
        side.save(name)
        side.write("same.md", note("same"))
    one.sync()
    result = two.sync()
    assert (result.pulled, result.pushed, result.conflicts) == (("first.md",), ("second.md",), ())
    one.sync()
    assert one.files() == two.files()
    for side in (one, two):
        index = (side.folder / "MEMORY.md").read_text()
        assert "(first.md)" in index and "(second.md)" in index


def test_one_path_with_two_contents_at_joining_is_a_conflict(machine):
    one, two = machine("one"), machine("two", conflicts="server")
    one.write("a.md", note("one"))
    two.write("a.md", note("two"))
    one.sync()
    assert two.sync().conflicts == ("a.md",)
    assert two.read("a.md") == note("one")


@pytest.mark.parametrize(("policy", "winner", "loser"), [("local", "two", "one"), ("server", "one", "two")])
def test_the_policy_settles_only_what_conflicts_and_the_loser_can_be_brought_back(pair, policy, winner, loser):
    one, two = clash(pair, policy)
    assert two.sync().conflicts == one.sync().conflicts == ("a.md",)
    expected = {
        "a.md": f"from {winner}",
        "b.md": "only one changed this",
        "c.md": "ONE\n2\nTWO",
        "d.md": "only two has this",
    }
    assert one.files() == two.files() == {path: note(text) for path, text in expected.items()}

    lost, won = (one, two) if loser == "one" else (two, one)
    [conflict] = lost.conflicts()
    assert (conflict.kept, conflict.local.decode()) == ("remote", note(f"from {loser}"))
    lost.resolve("local")
    lost.sync()
    won.sync()
    assert won.read("a.md") == note(f"from {loser}")
    assert won.conflicts() == []


def test_merge_keeps_both_texts_until_somebody_edits_the_markers_out(pair, bare_remote):
    one, two = clash(pair, "merge")
    two.sync()
    one.sync()
    assert "Conflict: a.md local " in git(bare_remote, "log", "-1", "main")
    assert len(git(bare_remote, "log", "-1", "--format=%P", "main").split()) == 2
    match = next(match for match in one.store.search("Note") if match.entry.path == "a.md")
    assert "from one" in match.entry.content and "from two" in match.entry.content
    assert any("conflict" in text for text in match.notes)
    one.write("a.md", note("agreed"))
    one.sync()
    two.sync()
    assert two.conflicts() == [] and two.standing().conflicts == []


@pytest.mark.parametrize("choice", ["local", "remote", note("new").encode()])
def test_fail_changes_nothing_until_a_version_is_picked(pair, bare_remote, choice):
    one, two = clash(pair, "fail")
    before = two.files(), git(bare_remote, "rev-parse", "main")
    with pytest.raises(SyncConflict) as raised:
        two.sync()
    assert raised.value.paths == ("a.md",)
    assert (two.files(), git(bare_remote, "rev-parse", "main")) == before
    two.resolve(choice)
    two.sync()
    one.sync()
    assert one.files() == two.files()
    assert one.read("a.md") == note({"local": "from two", "remote": "from one"}.get(choice, "new"))


def test_a_choice_does_not_cover_a_version_that_came_later(pair):
    one, two = clash(pair, "fail")
    with pytest.raises(SyncConflict):
        two.sync()
    two.resolve("local")
    one.write("a.md", note("newer still"))
    one.sync()
    with pytest.raises(SyncConflict):
        two.sync()


@pytest.mark.parametrize("deleter_first", [True, False])
def test_edit_beats_delete(pair, deleter_first):
    editor, deleter = pair({"a.md": note("old"), "b.md": note("other")}, conflicts="fail")
    editor.write("a.md", note("new"))
    (deleter.folder / "a.md").unlink()
    for side in (deleter, editor, deleter) if deleter_first else (editor, deleter):
        side.sync()
    assert deleter.read("a.md") == editor.read("a.md") == note("new")


def test_archive_types_and_hand_written_index_lines_travel_but_the_block_does_not(pair, bare_remote):
    one, two = pair({"MEMORY.md": "# Notes\n", ".types/runbook.md": "Steps to follow\n", "deep/er/a.md": note("a")})
    one.save("Old")
    one.store.apply([Archive("Old")])
    for side, text in ((one, "- one\n"), (two, "- two\n")):
        side.write("MEMORY.md", (side.folder / "MEMORY.md").read_text() + text)
        assert side.sync().conflicts == ()
    one.sync()
    assert one.read("MEMORY.md") == two.read("MEMORY.md") == "# Notes\n- one\n- two\n"
    assert list(two.files()) == [".archive/old.md", ".types/runbook.md", "deep/er/a.md"]
    assert "flyto-memory:begin" not in everything_in(bare_remote)
    git(bare_remote, "fsck", "--strict")


def test_an_old_copy_that_joins_takes_the_newer_edits_and_deletions(machine, tmp_path):
    one = machine("one")
    for name in "abc":
        one.write(f"{name}.md", note(f"old {name}"))
    one.sync()
    shutil.copytree(one.folder, tmp_path / "copy")
    one.write("a.md", note("new"))
    (one.folder / "b.md").unlink()
    one.sync()
    copy = machine("copy")
    result = copy.sync()
    assert (result.pulled, result.pushed, result.conflicts) == (("a.md", "b.md"), (), ())
    assert copy.files() == one.files()


def test_a_folder_put_back_from_a_backup_reverts_nothing(pair, tmp_path):
    one, two = pair({"a.md": note("old")})
    shutil.copytree(two.folder, tmp_path / "backup")
    one.write("a.md", note("new"))
    one.write("b.md", note("added"))
    one.sync()
    two.sync()
    shutil.rmtree(two.folder)
    shutil.copytree(tmp_path / "backup", two.folder)
    assert two.sync().pushed == ()
    assert two.files() == one.files()


def test_a_missing_folder_stops_the_sync_until_it_rejoins(pair):
    one, two = pair({"a.md": note("a")})
    shutil.rmtree(two.folder)
    with pytest.raises(SyncError, match="missing or was replaced"):
        two.sync()
    assert not two.folder.exists()
    two.sync(rejoin=True)
    assert two.files() == one.files()


@pytest.mark.parametrize(("total", "gone", "stops"), [(6, 5, True), (2, 2, True), (6, 4, False), (1, 1, False)])
def test_sync_stops_when_most_files_vanish(machine, total, gone, stops):
    one = machine("one")
    for path in list(MANY)[:total]:
        one.write(path, MANY[path])
    one.sync()
    for path in list(MANY)[:gone]:
        (one.folder / path).unlink()
    if stops:
        with pytest.raises(SyncError, match="vanished"):
            one.sync()
    assert len(one.sync(allow_deletions=stops).pushed) == gone


def test_vanished_files_can_be_brought_back(machine):
    one = machine("one")
    for path, text in MANY.items():
        one.write(path, text)
    one.sync()
    for path in MANY:
        (one.folder / path).unlink()
    assert one.sync(rejoin=True).pushed == ()
    assert one.files() == MANY


def test_moves_and_deletions_through_the_store_need_no_confirming(pair):
    one, two = pair(MANY)
    (one.folder / "moved").mkdir()
    for path in MANY:
        (one.folder / path).rename(one.folder / "moved" / path)
    one.sync()
    for path in MANY:
        one.store.delete(f"moved/{path}")
    one.sync()
    two.sync()
    assert two.files() == {}


@pytest.mark.parametrize("names", [("Foo.md", "foo.md"), ("caf\u00e9.md", "cafe\u0301.md"), ("a.md", "a.md/b.md")])
def test_names_that_a_file_system_would_confuse_are_both_kept(machine, names):
    one, two = machine("one"), machine("two")
    for side, name, text in zip((one, two), names, ("one", "two"), strict=True):
        side.write(name, note(text))
        side.sync()
    one.sync()
    assert one.files() == two.files()
    assert sorted(one.files().values()) == [note("one"), note("two")]
    assert len(set(names) & one.files().keys()) == 1


def test_links_other_files_huge_files_and_escaping_paths_are_never_written(machine, bare_remote, tmp_path):
    one = machine("one")
    one.sync()

    def blob(data):
        return git(bare_remote, "hash-object", "-w", "--stdin", input=data)

    above = git(bare_remote, "mktree", input=f"100644 blob {blob(b'out')}\tescaped.md\n".encode())
    entries = [
        git(bare_remote, "ls-tree", "main"),
        f"120000 blob {blob(str(tmp_path / 'elsewhere').encode())}\tlink.md",
        f"100755 blob {blob(b'echo')}\trun.sh",
        f"100644 blob {blob(b'x' * (2**20 + 1))}\thuge.md",
        f"100644 blob {blob(b'fine')}\tfine.md",
        f"040000 tree {above}\t..",
        f"040000 tree {above}\t.flyto",
    ]
    tree = git(bare_remote, "mktree", input="\n".join(entries).encode() + b"\n")
    git(bare_remote, "update-ref", "refs/heads/main", git(bare_remote, "commit-tree", tree, "-p", "main", "-m", "Odd"))
    one.write("mine.md", "mine")
    result = one.sync()
    assert result.held == ("../escaped.md", ".flyto/escaped.md", "huge.md", "link.md", "run.sh")
    assert sorted(os.listdir(one.folder)) == [".flyto", "MEMORY.md", "fine.md", "mine.md"]
    assert not list(tmp_path.rglob("escaped.md"))
    assert "100755" in git(bare_remote, "ls-tree", "main", "run.sh")


def test_a_file_that_is_held_back_is_not_deleted_or_overwritten(pair, bare_remote, tmp_path):
    one, two = pair({name: note("old") for name in ("secret.md", "huge.md", "link.md", "pipe.md", "sub/a.md")})
    one.write("secret.md", note(f"use {SECRET}"))
    one.write("huge.md", "x" * (2**20 + 1))
    (one.folder / "link.md").rename(tmp_path / "outside.md")
    (one.folder / "link.md").symlink_to(tmp_path / "outside.md")
    (one.folder / "sub").rename(tmp_path / "sub")
    (one.folder / "sub").symlink_to(tmp_path / "sub")
    (one.folder / "pipe.md").unlink()
    os.mkfifo(one.folder / "pipe.md")
    for name in ("secret.md", "link.md", "sub/a.md"):
        two.write(name, note("old", description="Changed"))
    two.sync()
    result = one.sync()
    assert set(result.held) == {"secret.md", "huge.md", "link.md", "pipe.md", "sub", "sub/a.md"}
    assert result.pushed == result.pulled == two.sync().pulled == ()
    assert SECRET in one.read("secret.md") and SECRET not in str(result)
    assert (tmp_path / "outside.md").read_text() == (tmp_path / "sub/a.md").read_text() == note("old")
    assert SECRET not in everything_in(bare_remote) + everything_in(one.engine().files.directory)

    one.write("secret.md", note("use the vault"))
    one.sync()
    assert one.read("secret.md") == note("use the vault", description="Changed")


def test_a_secret_stays_here_even_with_the_guard_off_unless_it_is_allowed(machine):
    one = machine("one", with_secret_guard(enabled=False))
    one.write("a.md", note(SECRET).encode("utf-16"))
    one.write("MEMORY.md", SECRET)
    assert one.sync().held == ("MEMORY.md", "a.md")
    assert machine("one", with_secret_guard(allow=["github-token"])).sync().pushed == ("MEMORY.md", "a.md")
    two = machine("two")
    assert two.sync().held == ("MEMORY.md", "a.md") and two.files() == {}


def test_a_guard_refuses_one_arriving_file_and_lets_the_others_in(machine):
    def no_rumours(entry, old):
        if "rumour" in entry.content:
            raise GuardRejected("no rumours")

    one, two = machine("one"), machine("two", with_guard(no_rumours))
    one.write("a.md", note("a rumour"))
    one.write("b.md", note("a fact"))
    one.sync()
    result = two.sync()
    assert (result.pulled, dict(result.reasons)) == (("b.md",), {"a.md": "no rumours"})
    assert two.sync().pushed == ()


def test_a_memory_keeps_its_age_with_or_without_a_date_in_its_header(machine):
    one, two = machine("one"), machine("two")
    then = (datetime.now(UTC) - timedelta(days=90)).replace(microsecond=0)
    one.save("Dated", updated=then)
    one.write("undated.md", "No header at all\n")
    os.utime(one.folder / "undated.md", (then.timestamp(),) * 2)
    one.sync()
    two.sync()
    assert [entry.updated for entry in two.store.list()] == [then, then]


def test_delete_erases_a_memory_from_every_folder_history_and_index(pair, machine):
    one, two = pair({"a.md": note("zanzibar first"), "b.md": note("other")})
    late = machine("late")
    late.sync()
    one.write("a.md", note("zanzibar second"))
    one.sync()
    two.sync()
    one.store.apply([Rename("a.md", "Moved")])
    one.sync()
    two.sync()
    two.store.delete("Moved")
    for side in (two, one, late):
        side.sync()
        side.close()
        assert list(side.files()) == ["b.md"]
        assert [path for path in side.folder.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()] == []


def test_a_memory_saved_again_after_a_delete_arrives_without_the_erased_text(pair):
    one, two = pair({"a.md": note("zanzibar")})
    one.store.delete("a.md")
    one.write("a.md", note("fresh"))
    one.sync()
    two.sync()
    assert two.files() == {"a.md": note("fresh")}
    assert not any(b"zanzibar" in path.read_bytes() for path in (two.folder / ".flyto/history").iterdir())


def test_undo_brings_back_what_a_sync_removed_or_overwrote(pair):
    one, two = pair({"a.md": note("a"), "b.md": note("b")})
    before = two.files()
    one.write("a.md", note("changed"))
    (one.folder / "b.md").unlink()
    one.sync()
    two.sync()
    two.store.undo()
    assert two.files() == before


def test_an_edit_made_during_a_sync_is_merged_by_the_next(pair, monkeypatch):
    one, two = pair({"a.md": note("1\n2\n3")})
    one.write("a.md", note("ONE\n2\n3"))
    one.sync()
    two.write("b.md", note("b"))
    push = GitRemote.push
    with monkeypatch.context() as patch:
        patch.setattr(GitRemote, "push", lambda *given: (two.write("a.md", note("1\n2\nTWO")), push(*given))[1])
        assert two.sync().pulled == ()
    two.sync()
    one.sync()
    assert one.read("a.md") == two.read("a.md") == note("ONE\n2\nTWO")


def test_an_edit_that_keeps_the_size_and_the_mtime_is_seen(pair, monkeypatch):
    one, _ = pair({"a.md": note("aaa")})
    now = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: now() + 10**10)
    one.sync()
    assert "a.md" in one.engine().files.load().signatures
    status = (one.folder / "a.md").stat()
    one.write("a.md", note("bbb"))
    os.utime(one.folder / "a.md", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert one.sync().pushed == ("a.md",)


def test_a_push_whose_answer_was_lost_causes_no_conflict(pair, monkeypatch):
    one, two = pair({"a.md": note("old")}, conflicts="fail")
    push = GitRemote.push

    def unanswered(*arguments):
        push(*arguments)
        raise SyncError("the line went dead")

    one.write("a.md", note("second"))
    with monkeypatch.context() as patch, pytest.raises(SyncError):
        patch.setattr(GitRemote, "push", unanswered)
        one.sync()
    two.sync()
    two.write("a.md", note("third"))
    two.sync()
    one.sync()
    assert one.read("a.md") == note("third")


@pytest.mark.parametrize("kind", ["project", "user"])
def test_a_sync_brings_the_index_block_up_to_date_with_hand_edits(pair, kind):
    one, _ = pair({"a.md": note("a"), "b.md": note("b"), "c.md": note("c")}, shared=True)
    one.write("new.md", note("new", type=kind))
    one.sync()
    assert "(new.md)" in (one.folder / "MEMORY.md").read_text()
    one.write("a.md", note("a", description="Reworded"))
    (one.folder / "b.md").unlink()
    one.sync()
    index = (one.folder / "MEMORY.md").read_text()
    assert "Reworded" in index and "(b.md)" not in index
    one.store.update_index()
    assert (one.folder / "MEMORY.md").read_text() == index


def test_commits_made_with_plain_git_come_in(pair, bare_remote, tmp_path):
    one, _ = pair({"a.md": note("a")})
    clone_with(
        bare_remote, tmp_path / "clone", {"b.md": "by hand", ".flyto-sync/conflicts/junk": "[", "memory.md": "x"}
    )
    one.write("c.md", note("c"))
    one.sync()
    assert sorted(one.files().values()) == sorted([note("a"), "by hand", note("c"), "x"])
    assert one.conflicts() == []


@pytest.mark.parametrize("damage", ["state", "objects", "emptied objects", "locks"])
def test_sync_heals_its_own_state(pair, damage):
    one, two = pair({"a.md": note("a"), "b.md": note("b")})
    one.write("a.md", note("new"))
    one.sync()
    directory = Path(two.engine().files.directory)
    if damage == "state":
        (directory / "state.json").write_text('{"version": 1, "bas')
    elif damage == "locks":
        for name in ("refs/flyto/tip.lock", "packed-refs.lock", "index.lock", "HEAD.lock"):
            (directory / name).touch()
    else:
        for path in directory.glob("objects/??/*"):
            path.unlink()
            if damage == "emptied objects":
                path.touch()
    two.write("c.md", note("c"))
    two.sync()
    one.sync()
    assert one.files() == two.files() == {"a.md": note("new"), "b.md": note("b"), "c.md": note("c")}


def test_an_index_that_cannot_be_updated_does_not_stop_the_push(pair, monkeypatch):
    one, two = pair({"a.md": note("a")})

    def full(self, signatures):
        raise StorageError("the disk is full")

    one.write("b.md", note("b"))
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(StoreFolder, "update_index", full)
        one.sync()
    assert two.sync().pulled == ("b.md",)


def test_rejoining_gets_back_an_index_that_vanished_with_the_memories(pair):
    one, two = pair({"a.md": note("a"), "b.md": note("b"), "MEMORY.md": "# By hand\n"})
    for path in one.folder.glob("*.md"):
        path.unlink()
    result = one.sync(rejoin=True)
    assert (result.pulled, result.pushed) == (("MEMORY.md", "a.md", "b.md"), ())
    two.sync()
    assert one.read("MEMORY.md") == two.read("MEMORY.md") == "# By hand\n"
