import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from flyto_memory import Entry, FileStore
from flyto_memory.cli.main import cli


def git(*words):
    subprocess.run(["git", *words], check=True, capture_output=True)


def flyto(*words, code=0, input=None):
    done = CliRunner().invoke(cli, words, input=input)
    assert done.exit_code == code, done.output
    return done


def recalled(*words, **options):
    return sorted(match["name"] for match in json.loads(flyto("recall", "--json", *words, **options).stdout))


@pytest.fixture
def memory():
    git("init")
    for name in ("tax", "web"):
        Path(name).mkdir()
        Path(name, "a.py").write_text(name)
    with FileStore.for_project() as store:
        for name in ("tax", "web", "new"):
            store.save(Entry(name, content="Mind this.", paths=[f"{name}/*"]))
        store.save(Entry("stash", content="Never.", commands=["git stash"], errors=["too many clients"]))
        yield store


def test_recall_takes_a_command_paths_or_output(memory, monkeypatch):
    assert recalled("--command", "git stash") == recalled("--output", "-", input="Too many clients") == ["stash"]
    monkeypatch.chdir("tax")
    assert recalled("--path", "a.py", "--path", "web/a.py") == ["tax", "web"]
    assert 'path "tax/*"' in flyto("recall", "--path", "a.py", "--explain").stderr
    assert flyto("recall", "--command", "ls").stdout == ""
    assert "one of these" in flyto("recall", "a prompt", "--path", "a.py", code=2).stderr
    assert "Missing argument" in flyto("recall", code=2).stderr


def test_a_diff_covers_the_branchs_own_work_and_new_files(memory):
    assert recalled("--diff") == ["tax", "web"]
    git("add", "-A")
    git("commit", "-m", "First")
    git("branch", "topic")
    Path("web/a.py").write_text("changed on main")
    git("commit", "-am", "Second")
    git("checkout", "topic")
    git("mv", "tax/a.py", "moved.py")
    git("commit", "-m", "Third")
    assert "nothing has changed" in flyto("recall", "--diff").stderr
    Path("new").mkdir()
    Path("new/é b.py").touch()
    assert recalled("--diff") == ["new"]
    assert recalled("--diff", "main") == ["new", "tax"]
    assert recalled("--diff", "topic...main") == ["web"]
    for base in ("mian", "main..mian"):
        assert "knows no commit" in flyto("recall", f"--diff={base}", code=1).stderr


def test_tidy_previews_cues_and_then_writes_those(memory):
    assert "add-cues" in flyto("tidy", "--cues", code=1).stderr
    assert '"path": "tax.md"' in flyto("tidy", "--cues", "--no-model").stdout
    Path("reply").write_text(json.dumps({"changes": [{"op": "cues", "target": "tax", "recall_when": ["vat is off"]}]}))
    model = ("--model-cmd", shlex.join([sys.executable, "-c", f"print(open({str(Path('reply').resolve())!r}).read())"]))
    assert "vat is off" in flyto("tidy", "--cues", *model).stdout and not memory.get("tax").recall_when
    Path("reply").write_text("no answer")
    assert "1 of 4" in flyto("tidy", "--cues", "--apply", *model).stdout
    assert memory.get("tax").recall_when == ("vat is off",)
    assert "no usable cues" in flyto("tidy", "--cues", "--apply", *model, code=1).stderr
