"""Each way of writing a memory can say when it matters."""

import json

from click.testing import CliRunner

from flyto_memory import CapturePrompt, Conversation, Entry, FileStore, Turn
from flyto_memory.cli.main import cli
from flyto_memory.core.triggers import TRIGGERS

LISTS = {
    "recall_when": ["park my changes", "switch branch, quickly"],
    "paths": ["tools/*.{sh,py}"],
    "commands": ["git stash"],
    "errors": ["No stash entries found"],
}
FACT = {"name": "Stash", "description": "The stash is shared", "content": "Commit instead."}


def lists_of(entry):
    return {key: list(getattr(entry, key)) for key in TRIGGERS}


def command(folder, *arguments):
    result = CliRunner().invoke(cli, ["--dir", str(folder), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_save_takes_the_lists_and_show_prints_them(store, folder):
    options = [f"--{key.replace('_', '-')}={item}" for key, items in LISTS.items() for item in items]
    command(folder, "save", "Stash", "One", *options)
    command(folder, "save", "Stash", "Two")
    assert lists_of(store.get("Stash")) == LISTS
    assert "recall_when: park my changes\n             switch branch, quickly\n" in command(folder, "show", "Stash")


def test_the_model_writes_reads_and_keeps_the_lists(store):
    tools = Conversation(store).tools
    tools.call("memory_save", {**FACT, **LISTS})
    tools.call("memory_save", {**FACT, "content": "Commit, then amend.", "paths": []})
    assert lists_of(store.get("Stash")) == LISTS
    assert 'commands="git stash"' in str(tools.call("memory_read", {"name": "Stash"}))


def test_capture_adds_to_the_lists_and_drops_only_the_bad_items(store):
    old = store.save(Entry(**FACT, commands=["git stash"])).entry
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    lists = {"recall_when": ["park it", "<phrase>", token, 7, "x" * 300], "commands": "git reset", "paths": {"a": 1}}
    reply = {"changes": [{"op": "update", "target": old.path, "content": "Commit, then amend.", **lists}]}
    store.apply(CapturePrompt([Turn("Do not stash.", "Noted.")], existing=[old]).parse(json.dumps(reply)).changes)
    expected = {"recall_when": ["park it"], "commands": ["git stash", "git reset"], "paths": [], "errors": []}
    assert lists_of(store.get("Stash")) == expected


def test_an_export_brings_back_the_lists_and_the_keys_of_other_shapes(store, folder, tmp_path):
    store.save(Entry(**FACT, **LISTS))
    (folder / "odd.md").write_text("---\nname: Odd\ncommands: {build: make}\nglobs: *.ts\n---\nBody\n")
    (tmp_path / "all.jsonl").write_text(command(folder, "export"))
    command(tmp_path / "copy", "import", tmp_path / "all.jsonl")
    with FileStore(tmp_path / "copy") as copy:
        assert lists_of(copy.get("Stash")) == LISTS
        assert copy.get("Odd").paths == ("*.ts",)
    assert "\ncommands: {build: make}\n" in (tmp_path / "copy/odd.md").read_text()


def test_every_part_of_a_split_rule_file_keeps_its_scope(store, folder, tmp_path):
    (tmp_path / "web.mdc").write_text("---\nglobs: web/**\n---\n## Colours\nUse tokens.\n## Forms\nLabel inputs.\n")
    (tmp_path / "all.md").write_text("---\ninclusion: always\n---\n- Answer briefly.\n")
    for name in ("web.mdc", "all.md"):
        command(folder, "import", tmp_path / name)
    scopes = sorted((entry.pinned, entry.paths) for entry in store.list())
    assert scopes == [(False, ("web/**",)), (False, ("web/**",)), (True, ())]


def test_another_tools_json_keeps_its_paths_as_metadata(store, folder, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps([{"text": "A fact.", "paths": ["a"], "errors": 3}]))
    command(folder, "import", tmp_path / "in.json")
    assert store.list()[0].metadata == {"paths": ["a"], "errors": 3}
