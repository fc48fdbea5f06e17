import io
import sys

import click
import pytest

from flyto_memory.cli.sync_report import confirm
from tests.cli.test_sync import flyto, remote, requests  # noqa: F401 - fixtures
from tests.sync.git.forge import basic, forge
from tests.sync.machines import bare, everything_in, git, note

pytestmark = pytest.mark.usefixtures("requests")


def leak(folder, *where):
    (folder / "a.md").write_text(note("zanzibar"))
    flyto("--dir", folder, "sync", "init", *where)
    (folder / "a.md").write_text(note("mended"))


def test_nothing_happens_until_a_person_agrees(folder, remote):  # noqa: F811
    leak(folder, remote)
    tip = git(remote, "rev-parse", "main")
    assert "pass --yes" in flyto("--dir", folder, "sync", "purge", input="y\n", code=1).stderr
    assert git(remote, "rev-parse", "main") == tip
    said = flyto("--dir", folder, "sync", "purge", "--yes").stdout
    assert all(words in said for words in ("Pushed 1: a.md", "2 commits", "cannot reach", "backups", "Revoke"))
    assert "zanzibar" not in everything_in(remote)


def test_at_a_terminal_enter_alone_means_no(monkeypatch):
    terminal = io.StringIO("\ny\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    with pytest.raises(click.Abort):
        confirm("this cannot be undone")
    confirm("this cannot be undone")


def test_a_git_host_is_named_as_out_of_reach(folder, remote, monkeypatch):  # noqa: F811
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TOKEN", "opensesame")
    with forge(remote, basic("x-access-token", "opensesame")) as (url, _):
        leak(folder, url, "--token-env", "TOKEN")
        assert "the git host" in flyto("--dir", folder, "sync", "purge", "-y").stdout
    assert "zanzibar" not in git(remote, "log", "-p", "main")


def test_with_several_remotes_the_layer_must_be_named(remote, tmp_path):  # noqa: F811
    assert "has no remote" in flyto("sync", "purge", "-y", code=1).stderr
    flyto("sync", "init", remote)
    flyto("sync", "init", bare(tmp_path / "user.git"), "--layer", "user")
    tip = git(remote, "rev-parse", "main")
    assert "--layer" in flyto("sync", "purge", "-y", code=2).stderr
    flyto("sync", "purge", "-y", "--layer", "user")
    assert git(remote, "rev-parse", "main") == tip
    assert git(tmp_path / "user.git", "log", "--format=%s", "main") == "Purge the history"
