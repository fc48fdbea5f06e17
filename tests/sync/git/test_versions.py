"""Gits that are too old, and repositories that git will not open.

FLYTO_TEST_OLD_GIT and FLYTO_TEST_NEW_GIT name a real git 2.30 and one from 2.45 on.
"""

import os
import shutil

import pytest

from flyto_memory import ConfigError, SyncError
from flyto_memory.sync.git.addresses import clone_source
from tests.sync.git.forge import script
from tests.sync.machines import bare, clone_with, git, note

OLD, NEW = os.environ.get("FLYTO_TEST_OLD_GIT"), os.environ.get("FLYTO_TEST_NEW_GIT")


def test_too_old_a_git_is_said_in_one_line_and_an_upgrade_is_noticed(machine, tmp_path):
    program = script(tmp_path / "git", f'exec {OLD} "$@"' if OLD else "echo git version 2.30.2")
    with pytest.raises(SyncError, match=r"\Async needs git 2.32 or later, and \S+ is 2.30.\d; [^\n]+\Z"):
        machine("one", git=program).sync()
    script(program, f'exec {shutil.which("git")} "$@" # upgraded')
    one = machine("one", git=program)
    one.write("a.md", note("a"))
    assert one.sync().pushed == ("a.md",)


@pytest.mark.parametrize("cause", ["owner", "format", "worktree"])
def test_a_tracked_folder_is_refused_when_git_will_not_open_its_repository(machine, tmp_path, monkeypatch, cause):
    project = clone_with(bare(tmp_path / "code.git"), tmp_path / "project", {"notes/a.md": note("a")})
    git(project, "update-index", "--split-index")
    git(project, "config", "core.fsmonitor", script(tmp_path / "monitor", f"touch {tmp_path}/ran"))
    if cause == "worktree":
        git(project, "-c", "core.fsmonitor=", "worktree", "add", "-q", project := tmp_path / "linked")
    if cause == "format":
        (project / ".git/config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nfuture = true\n")
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        git(tmp_path, "config", "--global", "safe.directory", tmp_path / "remote.git")
    with pytest.raises(SyncError, match="already travel"):
        machine(f"{project.name}/notes").sync()
    untracked = machine(f"{project.name}/scratch")
    untracked.write("b.md", note("b"))
    assert untracked.sync().pushed == ("b.md",) and not (tmp_path / "ran").exists()


def test_a_repository_whose_index_cannot_be_read_stops_the_sync(machine, tmp_path):
    project = clone_with(bare(tmp_path / "code.git"), tmp_path / "project", {"notes/a.md": note("a")})
    (project / ".git/index").write_bytes(b"damaged")
    with pytest.raises(SyncError, match="cannot tell whether"):
        machine("project/notes").sync()


def test_a_reftable_clone_that_git_cannot_open_is_named_as_one(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")
    with pytest.raises(ConfigError, match=r"reftable format; that needs git 2\.45"):
        clone_source(str(tmp_path), "origin")


@pytest.mark.skipif(not NEW, reason="needs FLYTO_TEST_NEW_GIT")
def test_a_reftable_clone_is_taken_over(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(NEW) + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    remote = bare(tmp_path / "tables.git")
    clone = clone_with(remote, tmp_path / "clone", {"a.md": note("a")})
    (clone / "b.md").write_text(note("b"))
    git(clone, "checkout", "-q", "--detach")
    assert "on no branch" in run("--dir", clone, "sync", "init", "--take-over", code=1).stderr
    git(clone, "checkout", "-q", "main")
    assert "(main)" in run("--dir", clone, "sync", "init", "--take-over").stdout
    assert (remote / "reftable").is_dir() and "b.md" in git(remote, "ls-tree", "main")
