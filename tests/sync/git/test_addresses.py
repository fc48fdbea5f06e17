"""Where embedded sync and a take-over fetch from and push to."""

import pytest

from flyto_memory import Entry, FileStore, GitSyncAdapter, with_sync
from flyto_memory.sync.git.addresses import clone_source, remote_addresses
from tests.sync.machines import bare, clone_with, git

HTTPS, SSH = "https://forge.invalid/acme/shop.git", "git@work-alias:Acme/shop"


@pytest.fixture
def project(bare_remote, tmp_path):
    return clone_with(bare_remote, tmp_path / "project", {"main.py": "pass"})


def save(project, folder, name):
    with FileStore(folder, with_sync(GitSyncAdapter.embedded(project))) as store:
        return store.save(Entry(name, content="text"))


def test_a_pushurl_of_another_repository_holds_the_branch(project, bare_remote, tmp_path, folder):
    fork = bare(tmp_path / "fork.git")
    git(project, "config", "remote.origin.pushurl", "../fork.git")
    assert save(project, folder, "One").pushed and save(project, folder, "Two").pushed
    assert "two.md" in git(fork, "ls-tree", "flyto/memory")
    assert git(bare_remote, "branch", "--list", "flyto/*") == ""


def test_a_pushurl_that_forbids_pushes_is_obeyed_and_pulls_go_on(project, bare_remote, tmp_path, folder):
    save(project, tmp_path / "teammate", "Theirs")
    git(project, "config", "remote.origin.pushurl", "DISABLED")
    receipt = save(project, folder, "Mine")
    assert not receipt.pushed and "pushurl" in receipt.warnings[0]
    assert (folder / "theirs.md").exists() and "mine.md" not in git(bare_remote, "ls-tree", "flyto/memory")


def test_of_several_pushurls_the_repositorys_own_is_used_and_a_take_over_keeps_it(project):
    git(project, "config", "remote.origin.url", HTTPS)
    for url in ("git@mirror.invalid:public/copy.git", SSH):
        git(project, "config", "--add", "remote.origin.pushurl", url)
    assert remote_addresses(project, "origin") == (HTTPS, SSH)
    assert clone_source(str(project), "origin") == (SSH, "main")


def test_the_remote_is_found_with_no_git_on_the_path(project, monkeypatch):
    (project / ".git/config").write_text(f'[remote "origin"]\nurl = {HTTPS} # read\npushUrl = "{SSH}";write\n')
    monkeypatch.setenv("PATH", str(project))
    assert remote_addresses(project, "origin") == (HTTPS, SSH)
