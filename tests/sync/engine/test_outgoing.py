"""A push sends the folder as it is at that moment, and nothing that was withdrawn before."""

import pytest

from flyto_memory import Rename, SyncError
from flyto_memory.sync.git.remote import GitRemote
from tests.sync.machines import everything_in, git, note, offline


def clash(pair, **choices):
    """The second machine has pulled a conflict with its own "zanzibar", which it has not pushed."""
    one, two = pair({"a.md": note("old"), "b.md": note("b")}, **choices)
    one.write("a.md", note("from one"))
    one.sync()
    two.write("a.md", note("zanzibar"))
    assert two.synced.pull().conflicts == ("a.md",)
    return one, two


def test_text_that_was_withdrawn_while_offline_never_leaves(pair, bare_remote):
    one, two = pair({"kept.md": note("kept")}, shared=True)
    for name in ("Zanzibar deleted", "Rewritten", "Private", "Zanzibar undone"):
        one.save(name, "zanzibar")
    offline(one, bare_remote)
    one.store.undo()
    one.store.delete("Zanzibar deleted")
    one.save("Rewritten", "harmless")
    one.save("Private", "zanzibar", type="user")
    one.store.apply([Rename("Private", "Zanzibar renamed")])
    assert one.sync().pushed == ("rewritten.md",)
    assert "zanzibar" not in everything_in(bare_remote).lower()
    assert two.sync().pulled == ("rewritten.md",)


def test_a_delete_during_a_slow_fetch_still_counts(pair, bare_remote, monkeypatch):
    one, _ = pair({"a.md": note("a")})
    one.save("Oops", "zanzibar")
    fetch = GitRemote.fetch
    monkeypatch.setattr(GitRemote, "fetch", lambda self: (one.store.delete("Oops"), fetch(self))[1])
    assert one.sync().pushed == ()
    assert "zanzibar" not in everything_in(bare_remote)


def refuse_zanzibar(remote):
    hook = remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nread old new ref\n! git log -p $new --not --all | grep -q zanzibar\n")
    hook.chmod(0o755)


def test_a_push_that_was_refused_for_its_content_goes_through_once_that_is_mended(pair, bare_remote):
    one, _ = pair({"a.md": note("a")})
    refuse_zanzibar(bare_remote)
    one.write("a.md", note("zanzibar"))
    one.write("b.md", note("b"))
    with pytest.raises(SyncError, match="refused"):
        one.sync()
    one.write("a.md", note("mended"))
    assert one.sync().pushed == ("a.md", "b.md")


def test_a_losing_version_that_the_remote_refuses_blocks_nothing(pair, bare_remote):
    _, two = clash(pair, conflicts="server")
    refuse_zanzibar(bare_remote)
    two.write("b.md", note("later work"))
    with pytest.raises(SyncError, match="refused"):
        two.sync()
    assert two.sync().pushed == ("b.md",)
    assert [conflict.local.decode() for conflict in two.conflicts()] == [note("zanzibar")]


@pytest.mark.parametrize("policy", ["local", "server", "merge"])
def test_a_conflict_found_by_a_pull_is_recorded_by_the_next_push(pair, policy):
    one, two = clash(pair, conflicts=policy)
    two.sync()
    one.sync()
    assert one.files() == two.files()
    for side in (one, two):
        [conflict] = side.conflicts()
        assert {conflict.local.decode(), conflict.remote.decode()} == {note("from one"), note("zanzibar")}


@pytest.mark.parametrize(
    ("policy", "how"),
    [("local", "edit"), ("merge", "edit"), ("server", "private"), ("merge", "delete"), ("local", "resolve")],
)
def test_no_withdrawn_text_leaves_through_a_conflict_record(pair, bare_remote, policy, how):
    one, two = clash(pair, conflicts=policy, shared=True)
    if how == "delete":
        two.store.delete("a.md")
    elif how == "resolve":
        two.resolve("remote")
    else:
        change = ("zanzibar", "harmless") if how == "edit" else ("type: project", "type: user")
        two.write("a.md", two.read("a.md").replace(*change))
    two.write("b.md", note("other work"))
    two.sync()
    assert "zanzibar" not in everything_in(bare_remote)
    one.sync()
    told = [(conflict.local.decode(), conflict.remote.decode()) for conflict in one.conflicts()]
    assert told == ([(note("from one"), note("harmless"))] if how == "edit" else [])
    assert len(two.conflicts()) == (how in ("edit", "private"))


def test_a_bucket_is_offered_only_the_blobs_of_the_commit(pair, monkeypatch):
    _, two = clash(pair, conflicts="local")
    two.write("a.md", note("harmless"))
    offered, push = [], GitRemote.push
    monkeypatch.setattr(GitRemote, "push", lambda *given: (offered.extend(given[2]), push(*given))[1])
    two.sync()
    text = b"".join(data for _, data in offered)
    assert b"harmless" in text and b"zanzibar" not in text


def test_an_undo_after_a_push_whose_answer_was_lost_stands(pair, monkeypatch):
    one, two = pair({"a.md": note("old")})
    push = GitRemote.push

    def unanswered(*arguments):
        push(*arguments)
        raise KeyboardInterrupt

    one.save("Note", "wrong")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(GitRemote, "push", unanswered)
        one.sync()
    one.store.undo()
    one.sync()
    two.sync()
    assert one.files() == two.files() == {"a.md": note("old")}


@pytest.mark.parametrize("saw_the_delete", [True, False])
def test_restoring_a_scrubbed_branch_sends_no_erased_text_and_says_what_it_sent(pair, bare_remote, saw_the_delete):
    one, two = pair({"leak.md": note("zanzibar"), "a.md": note("zanzibar too")})
    one.store.delete("leak.md")
    one.write("a.md", note("edited out"))
    one.sync()
    scrubbed = git(bare_remote, "commit-tree", "main^{tree}", "-m", "Scrubbed")
    if saw_the_delete:
        two.write("dropped.md", note("lost by the rewrite"))
        two.sync()
    git(bare_remote, "update-ref", "refs/heads/main", scrubbed)
    assert two.sync(restore_remote=True).pushed == (("dropped.md",) if saw_the_delete else ())
    assert "zanzibar" not in git(bare_remote, "log", "-p", "main") + "".join(two.files().values())
    assert two.sync().pushed == ()
