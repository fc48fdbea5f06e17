"""Remotes that misbehave, and repositories that are not ours to touch."""

import logging
import os
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from flyto_memory import ConfigError, Entry, FileStore, GitSyncAdapter, SyncError, with_sync
from flyto_memory.stores.inner import inner
from tests.sync.machines import bare, clone_with, everything_in, git, note, refuse_pushes


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def doorman():
    """A local HTTP server that refuses every login, and notes the ones that it was shown."""
    shown = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers.get("Authorization"))
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="memories"')
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield f"127.0.0.1:{server.server_port}", shown
        server.shutdown()
        thread.join()


def spoil(remote, how):
    if how == "rolled back":
        git(remote, "update-ref", "refs/heads/main", "main~1")
    elif how == "rewritten":
        git(remote, "update-ref", "refs/heads/main", git(remote, "commit-tree", "main~1^{tree}", "-m", "Afresh"))
    else:
        git(remote, "update-ref", "-d", "refs/heads/main")


@pytest.mark.parametrize("how", ["rolled back", "rewritten", "lost"])
def test_a_remote_that_dropped_history_stops_the_sync_until_it_is_restored(pair, bare_remote, how):
    one, two = pair({"a.md": note("a")})
    one.write("b.md", note("b"))
    one.sync()
    spoil(bare_remote, how)
    refs = git(bare_remote, "for-each-ref")
    with pytest.raises(SyncError, match="--restore-remote"):
        one.sync()
    assert list(one.files()) == ["a.md", "b.md"] and git(bare_remote, "for-each-ref") == refs
    one.sync(restore_remote=True)
    two.sync()
    assert two.files() == one.files()


def test_adopting_a_rewritten_remote_keeps_unsent_work_and_none_of_the_dropped_history(machine, bare_remote):
    one = machine("one")
    for name in ("kept", "purged"):
        one.write(f"{name}.md", note(name))
        one.sync()
    spoil(bare_remote, "rewritten")
    one.write("unsent.md", note("unsent"))
    one.sync(adopt_remote=True)
    assert list(one.files()) == ["kept.md", "unsent.md"]
    assert "purged" not in git(bare_remote, "rev-list", "--objects", "main")
    one.store.undo()
    assert "purged.md" in one.files()


def test_a_code_branch_is_refused_until_it_is_adopted(machine, bare_remote, tmp_path):
    clone_with(bare_remote, tmp_path / "code", {"README.md": "Read me", "main.py": "pass"})
    one = machine("one")
    one.write("a.md", note("a"))
    with pytest.raises(SyncError, match=r"other content \(README.md, main.py\)"):
        one.sync()
    assert list(one.files()) == ["a.md"] and git(bare_remote, "rev-list", "--count", "main") == "1"
    assert one.sync(adopt_remote=True).held == ("main.py",)
    assert git(bare_remote, "show", "main:main.py") == "pass"


def test_a_branch_name_that_cannot_exist_is_not_taken_for_a_lost_race(machine):
    machine("one", branch="flyto").sync()
    with pytest.raises(SyncError, match="choose another branch"):
        machine("two", branch="flyto/memory").sync()


def test_a_newer_format_is_refused(machine, bare_remote, tmp_path):
    clone_with(bare_remote, tmp_path / "future", {".flyto-sync/format": '{"version": 3}'})
    with pytest.raises(SyncError, match="upgrade"):
        machine("one").sync()


def test_a_folder_that_is_a_clone_or_is_tracked_by_one_is_refused(machine, tmp_path):
    clone_with(bare(tmp_path / "code.git"), tmp_path / "project", {"notes/a.md": note("a")})
    with pytest.raises(SyncError, match="--take-over"):
        machine("project").sync()
    with pytest.raises(SyncError, match="already travel"):
        machine("project/notes").sync()
    untracked = machine("project/scratch")
    untracked.write("b.md", note("b"))
    assert untracked.sync().pushed == ("b.md",)


def test_embedded_sync_never_touches_the_project_even_from_inside_a_git_hook(bare_remote, tmp_path, monkeypatch):
    project = clone_with(bare_remote, tmp_path / "project", {"main.py": "pass"})
    (project / "staged.py").write_text("zanzibar")
    git(project, "add", "staged.py")
    before, code = contents(project), git(bare_remote, "rev-parse", "main")
    with monkeypatch.context() as patch:
        for name, path in (("DIR", ".git"), ("INDEX_FILE", ".git/index"), ("OBJECT_DIRECTORY", ".git/objects")):
            patch.setenv(f"GIT_{name}", str(project / path))
        patch.setenv("GIT_WORK_TREE", str(project))
        with FileStore(tmp_path / "memory", with_sync(GitSyncAdapter.embedded(project))) as store:
            assert store.save(Entry("Plan", content="text")).pushed
            assert not store.save(Entry("Me", type="user", content="zanzibar")).pushed
    assert contents(project) == before and git(bare_remote, "rev-parse", "main") == code
    assert git(bare_remote, "log", "-1", "--format=%an <%ae>", "flyto/memory") == "Flyto Agent <agent@flyto.local>"
    assert "zanzibar" not in everything_in(bare_remote)


def test_embedded_sync_reaches_the_remote_as_the_project_does(bare_remote, tmp_path):
    project = clone_with(bare_remote, tmp_path / "project", {"main.py": "pass"})
    git(project, "config", f"url.{bare_remote}.insteadOf", "alias://code")
    git(project, "remote", "add", "upstream", "alias://code")
    adapter = GitSyncAdapter.embedded(project, remote="upstream", branch="notes", author="Ops <ops@example.invalid>")
    with FileStore(tmp_path / "memory", with_sync(adapter)) as store:
        assert store.save(Entry("Plan", content="text")).pushed
    assert git(bare_remote, "log", "-1", "--format=%an", "notes") == "Ops"


def test_the_users_git_settings_change_no_byte_and_run_no_hook(machine, home):
    refuse_pushes(home).rename(home / "hooks/pre-push")
    (home / "ignore").write_text("*.md\n")
    (home / ".gitconfig").write_text(
        f"[core]\nautocrlf = true\nhooksPath = {home}/hooks\nexcludesFile = {home}/ignore\n"
        "[commit]\ngpgSign = true\n[push]\ngpgSign = true\n[fetch]\nprune = true\n[safe]\nbareRepository = explicit\n"
    )
    one, two = machine("one"), machine("two")
    files = {"--force.md": "a\r\nb\n", ":(glob) *'\"$x.md": "c", "库存.md": ""}
    for path, text in files.items():
        one.write(path, text)
    one.sync()
    two.sync()
    assert two.files() == files


def test_a_refused_push_is_pending_and_goes_out_with_the_next_sync(pair, bare_remote):
    one, two = pair({"a.md": note("a")})
    two.write("b.md", note("b"))
    two.sync()
    hook = refuse_pushes(bare_remote)
    one.write("c.md", note("c"))
    with pytest.raises(SyncError, match=r"refused the push.*the branch is frozen"):
        one.sync()
    assert "b.md" in one.files()
    one.synced.pull()
    assert one.standing().pending == ["c.md"] and "refused" in one.standing().error
    hook.unlink()
    assert one.sync().pushed == ("c.md",)
    assert (one.standing().pending, one.standing().error) == ([], None)


def test_a_wrong_path_an_offline_host_and_no_git_are_told_apart(machine, tmp_path):
    with pytest.raises(SyncError, match="not a git repository"):
        machine("one", remote=tmp_path / "typo.git").sync()
    with socket.socket() as unused, pytest.raises(SyncError, match="cannot reach"):
        unused.bind(("127.0.0.1", 0))
        machine("one", remote=f"http://127.0.0.1:{unused.getsockname()[1]}/m.git").sync()
    assert not GitSyncAdapter(tmp_path, git=tmp_path / "git").is_available()
    with pytest.raises(SyncError, match="install git"):
        machine("one", git=tmp_path / "git").sync()
    assert not (tmp_path / "one").exists()


def test_git_need_not_be_on_the_path(run, bare_remote, folder, home):
    (home / ".flyto").mkdir()
    (home / ".flyto/config.toml").write_text(f"[sync]\ngit = '{shutil.which('git')}'\n")
    run("--dir", folder, "sync", "init", bare_remote, env={"PATH": str(home)})
    assert git(bare_remote, "rev-list", "--count", "main") == "1"


def test_a_transport_that_hangs_is_killed_with_its_children_at_the_deadline(machine, tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setenv("GIT_SSH_COMMAND", f"exec 3>{tmp_path}/alive; sleep 600; :")
    started = time.monotonic()
    with pytest.raises(SyncError, match="did not answer within 1 s"):
        machine("one", remote="ssh://127.0.0.1/m.git", deadline=1).sync()
    assert time.monotonic() - started < 120
    # The pipe ends when the last process that holds it has gone.
    os.set_blocking(alive, True)
    assert os.read(alive, 1) == b""
    os.close(alive)


def test_a_dialog_for_a_login_is_never_opened(machine, doorman, tmp_path, monkeypatch):
    asker = tmp_path / "ask"
    asker.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asker.chmod(0o755)
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    with pytest.raises(SyncError, match="refused the login"):
        machine("one", remote=f"http://{doorman[0]}/m.git").sync()
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("kind", ["token", "login"])
def test_credentials_reach_the_server_and_no_message_log_or_file(machine, doorman, home, caplog, kind):
    address, shown = doorman
    caplog.set_level(logging.DEBUG)
    if kind == "token":
        one = machine("one", remote=f"http://{address}/m.git", token="opensesame")
    else:
        one = machine("one", remote=f"http://me:opensesame@{address}/m.git")
    with pytest.raises(SyncError, match=f"refused the {kind}") as raised:
        one.sync()
    assert shown[-1] == ("Bearer opensesame" if kind == "token" else "Basic bWU6b3BlbnNlc2FtZQ==")
    assert "opensesame" not in f"{raised.value} {caplog.text} {contents(home)} {inner(one.synced).driver._adapter!r}"


@pytest.mark.parametrize(
    "arguments",
    [
        *({"url": url} for url in ("", "--upload-pack=x", "ssh://-oProxyCommand=x/y", "a\nb", None)),
        *({"branch": name} for name in ("", "--force", "a:b", "a b", "a..b", "a.lock", "*", "HEAD")),
        *({"author": "nobody"}, {"deadline": 0}, {"deadline": "soon"}, {"token": "abc"}),
        {"url": "https://example.invalid/m.git", "token": "a\nHost: b"},
    ],
)
def test_a_bad_setting_is_refused_at_once(arguments):
    with pytest.raises(ConfigError):
        GitSyncAdapter(**{"url": "remote.git", **arguments})


def test_the_projects_remote_is_read_as_git_reads_it_but_not_rewritten(tmp_path):
    git(tmp_path, "init", "-q", "project")
    settings = tmp_path / "project" / ".git"
    (settings / "more").write_text('[remote "origin"]\n\turl = host:memory.git ; the usual one\n')
    git(settings.parent, "config", "include.path", "more")
    git(settings.parent, "config", "url.elsewhere:.insteadOf", "host:")
    assert repr(GitSyncAdapter.embedded(settings.parent)) == "GitSyncAdapter('host:memory.git (flyto/memory)')"
