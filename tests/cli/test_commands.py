import json
import subprocess
import sys
from dataclasses import fields

import pytest

from flyto_memory import Entry, Match
from flyto_memory.cli.output import say_match, show_event
from flyto_memory.core.events import Event
from tests.faults import stored

TOKEN = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def cli(run, folder):
    return lambda *arguments, **options: run("--dir", folder, *arguments, **options)


def test_a_memory_from_save_to_delete(cli, store):
    assert "Saved" in cli("save", "Queue order", "-d", "Refund jobs drain first", input="The bank closes.\n").stdout
    assert "Replaced" in cli("save", "Queue order", "-t", "feedback").stdout
    shown = json.loads(cli("show", "queue-order", "--json").stdout)
    assert list(shown) == [*(field.name for field in fields(Entry)), "changed_by"]
    del shown["changed_by"]
    assert (shown["content"], shown["type"]) == ("The bank closes.", "feedback")
    assert json.loads(cli("list", "--json").stdout) == [{key: shown[key] for key in shown if key != "content"}]
    assert "> The bank closes." in cli("search", "bank").stdout
    (hit,) = json.loads(cli("recall", "why do refund jobs drain first?", "--json").stdout)
    assert hit.keys() == {*shown, "score", "excerpt", "notes", "layer", "reasons"}
    assert cli("recall", "ok thanks").stdout == ""
    cli("rename", "Queue order", "Jobs")
    cli("archive", "Jobs")
    cli("restore", "Jobs")
    cli("undo")
    assert [batch["action"] for batch in json.loads(cli("history", "--json", "-n", 2).stdout)] == ["undo 5", "restore"]
    assert "--yes" in cli("delete", "Jobs", code=1).stderr
    cli("delete", "Jobs", "--yes")
    assert stored(store.dir) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "Walrus facts"], 'did you mean "Walrus"'),
        (["save", "A", "-t", "odd", "x"], "user, feedback, project, reference"),
        (["save", "A", TOKEN], "config add secrets.allow"),
        (["undo", "9"], "not in the history"),
        (["backup", "--restore", "absent.tar.gz"], "does not exist"),
        (["config", "set", "secrets.alow", "1"], "did you mean allow"),
    ],
)
def test_bad_input_gets_one_line(cli, store, arguments, message):
    store.save(Entry("Walrus"))
    before = stored(store.dir)
    done = cli(*arguments, code=1)
    assert (done.stdout, done.stderr.count("\n"), stored(store.dir)) == ("", 1, before)
    assert message in done.stderr
    assert TOKEN not in done.stderr


def test_a_misspelt_folder_is_not_an_empty_store(run, tmp_path):
    assert "does not exist" in run("list", code=1, env={"FLYTO_MEMORY_DIR": str(tmp_path / "typo")}).stderr
    run("search", code=2)


def test_the_users_config_allows_a_finding(cli):
    finding = cli("save", "A", TOKEN, code=1).stderr.split()[-1].rstrip(")")
    cli("config", "add", "secrets.allow", finding)
    assert "Saved" in cli("save", "A", TOKEN).stdout


def test_output_holds_no_control_code_and_recall_no_secret(cli, folder):
    (folder / "a.md").write_text(
        f'---\nname: "Walrus \\e[2J\\x9b"\ndescription: walrus {TOKEN}\n---\nwalrus \x1b]0;x\x07\n'
    )
    for arguments in (["list"], ["show", "a"], ["recall", "walrus"], ["search", "walrus", "--json"]):
        output = cli(*arguments).stdout
        assert "Walrus" in output
        assert not set(output) & set("\x1b\x9b\x07")
        assert (TOKEN in output) == (arguments[0] == "show")


def test_doctor_names_each_problem(cli, folder):
    (folder / "open.md").write_text("---\nname: Open\n\nNo closing line.\n")
    (folder / "leak.md").write_text(f"one\n{TOKEN}\n")
    (folder / "links.md").write_text("[[Open]] and [[gone]]\n")
    (folder / "MEMORY.md").write_text("line\n" * 201)
    output = cli("doctor", "--json", code=1).stdout
    found = {(problem["kind"], problem["path"]) for problem in json.loads(output)}
    assert found == {("header", "open.md"), ("secret", "leak.md"), ("link", "links.md"), ("index", "MEMORY.md")}
    assert TOKEN not in output
    assert len(cli("list").stdout.splitlines()) == 3


def test_doctor_fix_brings_the_block_up_to_date(cli, folder):
    (folder / "a.md").write_text("By hand\n")
    assert "out of date" in cli("doctor").stdout
    assert cli("doctor", "--fix").stdout == "No problems found\n"


def test_edit_goes_through_the_gate_and_keeps_refused_text(cli, store, tmp_path):
    store.save(Entry("A", content="old"))
    script = tmp_path / "editor.py"
    script.write_text("import sys; open(sys.argv[2], 'a').write(sys.argv[1] + '\\n')")

    def edit(text, code):
        return cli("edit", "A", code=code, env={"VISUAL": f"{sys.executable} {script} {text}", "TMPDIR": str(tmp_path)})

    edit("new", 0)
    assert "kept in" in edit(TOKEN, 1).stderr
    assert store.get("A").content == "old\nnew"
    assert TOKEN in next(tmp_path.glob("flyto-memory-*.md")).read_text()


def test_backup_and_restore(cli, run, store, tmp_path):
    store.save(Entry("A"))
    cli("backup", tmp_path / "b.tar.gz")
    run("--dir", tmp_path / "new", "backup", "--restore", tmp_path / "b.tar.gz")
    assert stored(tmp_path / "new") == stored(store.dir)


def test_help_works_with_a_broken_config_and_completion_offers_names(run, store, home):
    store.save(Entry("Queue order"))
    words = {"COMP_WORDS": f"flyto-memory --dir {store.dir} show qu", "COMP_CWORD": "4"}
    assert run(env={"_FLYTO_MEMORY_COMPLETE": "bash_complete", **words}).stdout == "plain,queue-order\n"
    (home / ".flyto").mkdir(exist_ok=True)
    (home / ".flyto" / "config.toml").write_text("[oops")
    assert "recall" in run("--help").stdout
    assert "config.toml" in run("list", code=1).stderr


def test_doctor_warns_of_what_other_tools_would_misread(cli, folder):
    (folder / "colon.md").write_text("---\nname: A\ndescription: order: a, b\ntype: project\n---\n")
    (folder / "legacy.md").write_bytes("Café".encode("cp1252"))
    output = cli("doctor", "--fix").stdout
    assert "colon.md: line 3 is not valid YAML" in output
    assert "legacy.md: it is not UTF-8" in output


def test_a_misspelt_command_or_setting_gets_the_nearest_one(cli, home):
    assert "Did you mean 'list'?" in cli("lst", code=2).stderr
    assert "did you mean allow?" in cli("config", "unset", "secrets.alow", code=1).stderr
    assert cli("config", "set", "secrets.enabled", "maybe", code=1).stderr.startswith("error: secrets.enabled must")
    assert "is not a list" in cli("config", "add", "capture.daily_calls", "3", code=1).stderr
    (home / ".flyto").mkdir(exist_ok=True)
    (home / ".flyto" / "config.toml").write_text("[secrets]\nalow = []\n")
    cli("config", "unset", "secrets.alow")
    cli("list")


def test_config_prints_valid_json_around_a_masked_secret(cli, home):
    (home / ".flyto").mkdir()
    (home / ".flyto" / "config.toml").write_text("""[layers]\nteam = '/x "password=Xy7kkq2zz"'\n""")
    assert json.loads(cli("config", "--json").stdout) == {
        "layers": {"team": '/x "password=[secret hidden: assignment]"'}
    }


def test_a_closed_stdout_is_no_error(store):
    store.save(Entry("A"))
    command = [sys.executable, "-m", "flyto_memory", "--dir", store.dir, "list"]
    done = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *command], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("layer", "facts"), [("project", "(a.md, score"), ("team", "(a.md, team layer, score")])
def test_a_hit_names_its_layer_unless_it_is_the_projects(capsys, layer, facts):
    say_match(Match(Entry("A", path="a.md"), 1, layer=layer), "A", "")
    assert facts in capsys.readouterr().out


def test_a_model_download_is_announced(capsys):
    show_event(Event("model.downloading", {"model": "small"}))
    assert capsys.readouterr().err == "note: downloading the model small; this happens once\n"


def test_a_setting_for_all_folders_says_when_this_one_overrides_it(cli):
    cli("config", "set", "--here", "freshness.hours", "1")
    assert "--here" in cli("config", "set", "freshness.hours", "2").stderr


def test_unsetting_the_remote_turns_sync_off_for_this_folder(cli):
    cli("config", "set", "--here", "sync.url", "/srv/memory.git")
    cli("config", "unset", "sync.url")
    assert json.loads(cli("config", "--json").stdout) == {}
