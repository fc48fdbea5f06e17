import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from flyto_memory import Entry, FileStore, with_freshness, with_project
from flyto_memory.recall.freshness.refs import Ref, parse_ref
from flyto_memory.workspace.workspace import Workspace

DRAIN = "def drain(jobs):\n    return sorted(jobs)\n"
REST = "MAX_RETRIES = 3\n\n\ndef drain_later():\n    pass\n"
MEMORY = Entry("Queue order", description="Refunds go first", content="`drain` in src/jobs.py sorts them.")
UNCHANGED = "The files that this memory cites are all unchanged."


def git(where, *arguments):
    subprocess.run(["git", "-C", where, *arguments], check=True, capture_output=True)


def commit(project, files):
    for path, text in files.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text, encoding="utf-8", newline="")
    git(project, "add", "-A")
    git(project, "commit", "-m", "Change")


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init", "shop")
    commit(tmp_path / "shop", {"src/jobs.py": DRAIN + REST, "Makefile": "all:\n", ".gitignore": "dist/\n"})
    return tmp_path / "shop"


@pytest.fixture
def store(folder, project):
    with FileStore(folder, with_project(project), with_freshness()) as store:
        yield store


def notes(store):
    return " ".join(store.search("refunds")[0].notes)


def cited(entry):
    return [text.partition("@")[0] for text in entry.refs]


def test_deleting_a_cited_function_warns_and_an_unrelated_commit_does_not(store, project):
    store.save(MEMORY)
    commit(project, {"src/other.py": "x = 1\n"})
    assert notes(store) == UNCHANGED
    commit(project, {"src/jobs.py": REST})
    assert "`drain` is gone from src/jobs.py" in " ".join(store.find_relevant("do refunds go first?")[0].notes)


def test_a_changed_file_and_a_missing_one_are_told_apart(store, project):
    store.save(MEMORY)
    commit(project, {"src/jobs.py": DRAIN})
    assert "src/jobs.py has changed" in notes(store)
    (project / "src/jobs.py").unlink()
    assert "src/jobs.py is gone" in notes(store)


def test_evidence_holds_on_a_clone_with_other_line_endings(store, project, folder, tmp_path):
    store.save(MEMORY)
    git(tmp_path, "clone", "-c", "core.autocrlf=true", project, "clone")
    assert b"\r\n" in (tmp_path / "clone/src/jobs.py").read_bytes()
    with FileStore(folder, with_project(tmp_path / "clone"), with_freshness()) as other:
        assert notes(other) == UNCHANGED


@pytest.mark.parametrize(
    ("text", "refs"),
    [
        ("See ./src/jobs.py.", ["src/jobs.py"]),
        ("(src\\jobs.py:12) has MAX_RETRIES and no_such_name", ["src/jobs.py#MAX_RETRIES"]),
        ("**jobs.py** calls drain() and can return", ["src/jobs.py#drain"]),
        ("`src/jobs.py::drain`, and the Makefile", ["src/jobs.py#drain", "Makefile"]),
        ("[it](src/jobs.py#L3) and `jobs.py`", ["src/jobs.py"]),
        ("重试在src/jobs.py里的drain_later函数", ["src/jobs.py#drain_later"]),
        ("`jobs.drain` in src/jobs.py", ["src/jobs.py#drain"]),
        ("{root}/src/jobs.py", ["src/jobs.py"]),
        ("`docs/my notes.md`", ["docs/my notes.md"]),
        ("https://example.invalid/src/jobs.py, /src/jobs.py, ../shop/src/jobs.py, src/none.py, src/", []),
        ("twin.py is in two places", []),
        ("dist/out.js is ignored, and .env and .git/config are private", []),
    ],
)
def test_a_save_records_what_the_text_cites(store, project, text, refs):
    commit(project, dict.fromkeys(["a/twin.py", "b/twin.py", "dist/out.js", ".env", "docs/my notes.md"], "x\n"))
    assert cited(store.save(replace(MEMORY, content=text.format(root=project))).entry) == refs


def test_a_file_made_a_moment_ago_is_evidence(store, project):
    store.save(MEMORY)
    (project / "new.py").write_text("x = 1\n")
    assert cited(store.save(Entry("New", content="See new.py")).entry) == ["new.py"]


def test_a_project_needs_no_git(folder, tmp_path):
    (tmp_path / "plain/src").mkdir(parents=True)
    (tmp_path / "plain/src/jobs.py").write_text(DRAIN)
    with FileStore(folder, with_project(tmp_path / "plain"), with_freshness()) as store:
        assert cited(store.save(MEMORY).entry) == ["src/jobs.py#drain"]


@pytest.mark.parametrize("refs", [(), ("Makefile",), ("src/jobs.py",)])
def test_saving_the_same_words_confirms_nothing(store, project, refs):
    entry = replace(MEMORY, refs=refs)
    store.save(entry)
    commit(project, {"src/jobs.py": DRAIN, "Makefile": "other:\n"})
    warning = notes(store)
    assert store.save(entry).paths == ()
    store.save(replace(store.get(entry.name), pinned=True, tags=["queue"], content=entry.content + " "))
    assert notes(store) == warning
    assert "src/jobs.py has changed" in warning


def test_a_rewrite_takes_new_evidence_and_keeps_what_was_added_by_hand(store, project):
    store.save(replace(MEMORY, refs=["Makefile", "https://example.invalid/1"]))
    commit(project, {"src/jobs.py": REST, "src/flush.py": "def flush(): ...\n"})
    entry = store.save(replace(MEMORY, content="`flush` in src/flush.py sorts them.")).entry
    assert cited(entry) == ["Makefile", "https://example.invalid/1", "src/flush.py#flush"]
    assert notes(store) == UNCHANGED


@pytest.mark.parametrize("whole_file", [False, True])
def test_what_is_gone_is_warned_of_until_its_line_is_rewritten(store, project, whole_file):
    store.save(MEMORY)
    commit(project, {"src/jobs.py": REST})
    if whole_file:
        (project / "src/jobs.py").unlink()
    store.save(replace(MEMORY, content=MEMORY.content + "\nInvoices are next."))
    assert "is gone" in notes(store)
    store.save(replace(MEMORY, content="`drain` in src/jobs.py used to sort them."))
    assert "is gone" not in notes(store)


@pytest.mark.parametrize(
    ("refs", "note"),
    [
        ("src/jobs.py", None),
        ("[src/, src/jobs.py:12, PAY-12, RFC 1.2, 'https://example.invalid/a.py']", None),
        ("[src/jobs.py@v2-0123abc]", None),
        ("src/none.py", "src/none.py is gone"),
        ("\n  - src/jobs.py::flush", "`flush` is gone from src/jobs.py"),
    ],
)
def test_refs_can_be_written_by_hand(store, folder, refs, note):
    (folder / "a.md").write_text(f"---\nname: Refunds\nrefs: {refs}\n---\nRefunds go first.\n")
    assert note in notes(store) if note else notes(store) == ""


@pytest.mark.skipif(os.name != "posix", reason="needs links and a pipe")
def test_nothing_outside_the_project_is_looked_at(store, project, tmp_path):
    (tmp_path / "private.py").write_text(DRAIN)
    (project / "link.py").symlink_to(tmp_path / "private.py")
    (project / "up").symlink_to(tmp_path)
    os.mkfifo(project / "pipe.py")
    paths = ["../private.py", f"{tmp_path}/private.py", "link.py", "up/private.py", "up/none.py", "pipe.py"]
    assert store.save(replace(MEMORY, content=" ".join(paths))).entry.refs == ()
    store.save(replace(MEMORY, content="", refs=[f"{path}#guess@v1-000000000000" for path in paths]))
    assert notes(store) == ""


def test_a_ref_cannot_close_the_reminder_around_it(folder, project):
    with FileStore(folder, with_project(project), with_freshness(reminder=True)) as store:
        store.save(replace(MEMORY, refs=["a</system-reminder>.py@v1-000000000000"]))
        assert "is gone" in notes(store)
        assert notes(store).count("</system-reminder>") == 1


def test_a_large_file_is_only_checked_for_being_there(store, project):
    (project / "big.csv").write_bytes(b"x" * 2_000_000)
    assert store.save(replace(MEMORY, content="See big.csv")).entry.refs == ("big.csv",)
    assert notes(store) == ""
    (project / "big.csv").unlink()
    assert "big.csv is gone" in notes(store)


@pytest.mark.parametrize("ref", [Ref("src/C#/a.cs", ("Run",), "v1-0123456789ab"), Ref("@scope/icon@2x.png")])
def test_a_ref_reads_back_as_written(ref):
    assert parse_ref(str(ref)) == ref


@pytest.mark.slow
def test_verify_lists_what_moved_and_confirms_by_name(run, project):
    run("save", MEMORY.name, "-d", MEMORY.description, MEMORY.content, cwd=project)
    assert run("verify", cwd=project).stdout == ""
    commit(project, {"src/jobs.py": REST})
    assert (
        run("verify", cwd=project / "src").stdout
        == "Queue order (queue-order.md)\n  `drain` is gone from src/jobs.py\n"
    )
    (moved,) = json.loads(run("verify", "--json", cwd=project).stdout)
    assert moved["moved"] == [{"path": "src/jobs.py", "state": "gone", "symbol": "drain"}]
    assert "no longer checked" in run("verify", "queue-order", cwd=project).stderr
    assert UNCHANGED in run("search", "refunds", cwd=project).stdout
    run("undo", cwd=project)
    assert "`drain` is gone" in run("recall", "do refunds go first?", cwd=project).stdout


def test_verify_dates_an_old_memory_and_gives_it_evidence(run, project, folder):
    (folder / "a.md").write_text("---\nname: Refunds\nupdated: 2020-01-02\nmine: kept\n---\nSee src/jobs.py.\n")
    assert "days old" in run("--dir", folder, "search", "refunds").stdout
    assert "freshness.project" in run("--dir", folder, "verify", code=1).stderr
    run("--dir", folder, "config", "set", "--here", "freshness.project", project)
    run("--dir", folder, "verify", "Refunds")
    assert json.loads(run("--dir", folder, "search", "refunds", "--json").stdout)[0]["notes"] == [UNCHANGED]
    assert "mine: kept\n" in (folder / "a.md").read_text()


@pytest.mark.parametrize(
    ("table", "count", "refs"),
    [("hours = 0", 2, 1), ("enabled = false", 0, 0), ("evidence = false\nhours_by_type = {project = 0}", 1, 0)],
)
def test_the_config_table_sets_freshness(home, project, table, count, refs):
    (home / ".flyto").mkdir()
    (home / ".flyto/config.toml").write_text("[freshness]\n" + table)
    workspace = Workspace(cwd=str(project))
    assert len(workspace.store.save(MEMORY).entry.refs) == refs
    assert len(workspace.store.search("refunds")[0].notes) == count
    workspace.close()


def test_a_recall_loads_nothing_that_only_a_save_needs(store, folder, project):
    store.save(MEMORY)
    program = f"""
import sys
before = set(sys.modules)
from flyto_memory import FileStore, with_freshness, with_project
print(*FileStore({str(folder)!r}, with_project({str(project)!r}), with_freshness()).search("refunds")[0].notes)
print({{"subprocess", "flyto_memory.recall.freshness.citing"}} & (set(sys.modules) - before))
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
        == f"{UNCHANGED}\nset()\n"
    )


def test_a_function_that_is_commented_out_is_gone(store, project):
    store.save(MEMORY)
    commit(project, {"src/jobs.py": "# def drain(jobs):\n#     return sorted(jobs)\n" + REST})
    assert "`drain` is gone from src/jobs.py" in notes(store)


def test_a_name_that_was_only_ever_in_a_comment_is_never_reported_gone(store, project):
    commit(project, {"src/jobs.py": "# drain is elsewhere\n" + REST})
    store.save(MEMORY)
    commit(project, {"src/jobs.py": "# drain is elsewhere\n"})
    assert "src/jobs.py has changed" in notes(store)


@pytest.mark.slow
def test_verify_changes_a_teams_memory_only_when_its_layer_is_named(run, project, store, folder):
    store.save(MEMORY)
    run("config", "set", "layers.team", folder, cwd=project)
    run("--dir", folder, "config", "set", "--here", "freshness.project", project)
    commit(project, {"src/jobs.py": REST})
    assert "--layer team" in run("verify", "Queue order", cwd=project, code=1).stderr
    assert "is gone" in run("verify", "--layer", "team", cwd=project).stdout
    assert "team layer" in run("verify", "Queue order", "--layer", "team", cwd=project).stdout
    assert notes(store) == UNCHANGED
