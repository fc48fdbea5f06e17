import hashlib
import stat
import subprocess
import sys

import pytest

from flyto_memory import ConfigError, Entry, FileStore
from flyto_memory.integrations.agent_files.claude_folder import claude_key


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


def save(cwd):
    with FileStore.for_project(cwd) as store:
        store.save(Entry("Kept"))
        return store.dir


def listed(cwd):
    with FileStore.for_project(cwd) as store:
        return [entry.name for entry in store.list()]


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "shop"
    git("init", root)
    git("-C", root, "commit", "--allow-empty", "-m", "Start")
    (root / "src").mkdir()
    return root


def test_the_default_folder_is_named_by_the_roots_hash(project, home):
    assert listed(project) == []
    assert not (home / ".flyto").exists()
    key = hashlib.sha256(str(project.resolve()).encode()).hexdigest()[:16]
    assert save(project / "src") == home / ".flyto" / "projects" / key / "memory"
    assert sys.platform == "win32" or stat.S_IMODE((home / ".flyto").stat().st_mode) == 0o700


def test_a_removed_worktree_leaves_its_memories(project, tmp_path):
    git("-C", project, "worktree", "add", tmp_path / "side")
    save(tmp_path / "side")
    git("-C", project, "worktree", "remove", tmp_path / "side")
    assert listed(project) == ["Kept"]


def test_a_moved_checkout_is_found_by_its_remote(project, tmp_path, home):
    git("-C", project, "remote", "add", "origin", "https://me:hunter2@git.invalid/acme/shop.git")
    save(project)
    moved = project.rename(tmp_path / "moved")
    git("-C", moved, "remote", "set-url", "origin", "git@git.invalid:acme/shop")
    assert listed(moved) == ["Kept"]
    assert "hunter2" not in next(home.rglob("project.json")).read_text()


def test_with_no_remote_status_names_the_old_folder_and_link_joins_it(project, tmp_path, run):
    old = save(project)
    moved = project.rename(tmp_path / "moved")
    assert f"flyto-memory link {old}" in run("status", cwd=moved).stdout
    run("link", old, cwd=moved)
    assert listed(moved / "src") == ["Kept"]


def test_similar_paths_are_separate_projects_though_not_to_claude_code(tmp_path, run):
    roots = [tmp_path / name for name in ("東京", "大阪", "a-b", "a/b", "a_b", "plain")]
    for root in roots:
        root.mkdir(parents=True)
    assert len(set(map(save, roots))) == 6
    warned = ["ambiguous" in run("link", "--claude", cwd=roots[n]).stderr for n in (0, 3, 5)]
    assert warned == [True, True, False]


def test_an_empty_store_points_to_claude_codes_folder_which_is_used_in_place(project, home, run):
    theirs = home / ".claude" / "projects" / claude_key(str(project)) / "memory"
    theirs.mkdir(parents=True)
    (theirs / "old.md").write_text("Old\n")
    assert "link --claude" in run("list", cwd=project).stderr
    run("link", "--claude", cwd=project)
    assert save(project) == theirs
    assert listed(project) == ["Kept", "old"]


def test_claude_codes_key():
    assert claude_key("/srv/a_b/😀") == "-srv-a-b---"
    head, _, digits = claude_key("/" + "a" * 250).rpartition("-")
    signed = sum(ord(char) * 31**power for power, char in enumerate(reversed("/" + "a" * 250))) % 2**32
    assert (head, int(digits, 36)) == ("-" + "a" * 199, abs(signed - 2**32 * (signed >= 2**31)))


def test_a_store_that_stays_open_does_not_undo_a_later_link(project, folder, run):
    with FileStore.for_project(project) as early:
        run("link", folder, cwd=project)
        early.save(Entry("A"))
    assert FileStore.for_project(project).dir == folder


def test_a_damaged_project_record_falls_back_to_the_default_folder(project):
    with FileStore.for_project(project) as store:
        store.save(Entry("A"))
    (store.dir.parent / "project.json").write_text('{"key": 5, "folder": []}')
    assert FileStore.for_project(project).dir == store.dir


def test_a_removed_working_directory_is_named(tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    with pytest.raises(ConfigError, match="was removed"):
        FileStore.for_project()
