"""`check` fails a build for each of its five faults, with no set-up."""

import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.sync.machines import SECRET, bare, clone_with, git, note
from tests.workspace.projects.people import computer  # noqa: F401 - a fixture

FAULTS = {
    "secret": (note(f"The token is {SECRET}"), 6),
    "header": ("---\nname: Note\nexpires: soon\n---\ntext\n", 3),
    "link": (note("See [[Nothing at all]]."), 6),
    "conflict": (note("<<<<<<< here\none\n=======\ntwo\n>>>>>>> there"), 6),
    "evidence": ("---\nname: Note\nrefs: [jobs.py#refund]\n---\nCall `refund` first.\n", 5),
}


@pytest.fixture
def ci(computer):  # noqa: F811
    machine = computer("ci")
    root = machine.project("shop")
    (root / "jobs.py").write_text("def drain(): ...\n")
    (root / "memory").mkdir()
    (root / "memory" / "MEMORY.md").write_text("")
    git(root, "add", "-A")
    return machine, root


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_in_a_committed_folder_fails_the_build(ci, kind):
    (machine, root), (text, line) = ci, FAULTS[kind]
    (root / "memory" / "a,b.md").write_text(text)
    before = sorted(machine.home.rglob("*"))
    (found,) = machine.json(root, "check", code=1)
    assert (found["kind"], found["file"], found["line"]) == (kind, "memory/a,b.md", line)
    done = machine.run(root, "check", "memory", "--format", "github", code=1)
    assert done.stdout.startswith(f"::error file=memory/a%2Cb.md,line={line},title=flyto-memory {kind}::")
    assert SECRET not in done.output
    assert sorted(machine.home.rglob("*")) == before


def test_changed_code_and_an_example_of_markers_pass(ci):
    machine, root = ci
    text = "---\nname: Note\nrefs: [jobs.py#drain@v1-000000000000]\n---\n```\n<<<<<<< a\n=======\n>>>>>>> b\n```\n"
    (root / "memory" / "note.md").write_text(text)
    assert [(one["kind"], one["error"]) for one in machine.json(root, "check")] == [("evidence", False)]
    assert "not a folder" in machine.run(root, "check", "memroy", code=1).stderr


def test_cited_code_is_checked_in_a_build_with_no_git_folder(ci):
    machine, root = ci
    shutil.rmtree(root / ".git")
    (root / "memory" / "note.md").write_text(FAULTS["evidence"][0])
    assert "`refund` is gone" in machine.run(root, "check", "memory", code=1).stdout


def test_the_example_job_checks_the_teams_branch_against_the_code(computer, tmp_path, monkeypatch):  # noqa: F811
    origin, lead, ci = bare(tmp_path / "shop.git"), computer("lead"), computer("ci")
    top, root = clone_with(origin, lead.home / "shop", {"jobs.py": "def drain_queue(): ...\n"}), ci.home / "shop"
    git(ci.home, "clone", "-q", "--single-branch", "-b", "main", origin, root)
    job = yaml.safe_load((Path(__file__).parents[3] / "examples/ci/memory.yml").read_text())
    command = shlex.split(job["jobs"]["check"]["steps"][-1]["run"])[1:]
    assert "no branch flyto/memory" in ci.run(root, *command, code=1).stderr
    lead.run(top, "save", "Queue order", "Call `drain_queue` in jobs.py.")
    lead.run(top, "sync", "init", "--embedded", "--yes")
    assert "checked 1 memory" in ci.run(root, *command).stderr
    (root / "jobs.py").unlink()
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert ci.run(root, *command, code=1).stdout.startswith("::error file=queue-order.md")
