import os
import sys

from flyto_memory.folder.programs import find_program
from tests.sync.git.forge import script
from tests.sync.machines import bare, git


def test_on_windows_the_git_exe_of_the_current_directory_is_passed_over(tmp_path, monkeypatch):
    for name in ("project", "tools"):
        (tmp_path / name).mkdir()
        script(tmp_path / name / "git.exe", "")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", f'"{tmp_path / "tools"}"']))
    monkeypatch.setattr(sys, "platform", "win32")
    assert find_program("git") == find_program("git.exe") == str(tmp_path / "tools" / "git.exe")
    assert find_program("./git") == str(tmp_path / "project" / "git.exe")


def test_a_git_in_the_project_never_runs(run, tmp_path):
    remote, project = bare(tmp_path / "remote.git"), tmp_path / "project"
    git(tmp_path, "clone", "-q", remote, project)
    script(project / "git", f"touch {tmp_path}/ran")
    run("sync", "init", "--embedded", "--yes", cwd=project, env={"PATH": f".:{os.environ['PATH']}"})
    assert git(remote, "branch", "--list", "flyto/memory") and not (tmp_path / "ran").exists()
