import json

from flyto_memory import Entry


def test_import_reports_what_it_added_and_skipped(run, store, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"Q": "Refunds", "A": "Go first", "who": "Zelda"}\n{"torn\n')
    command = ["--dir", store.dir, "import", tmp_path / "in.jsonl", "--map", "name=q", "--map", "content=a"]
    command += ["--private", "who", "-t", "reference"]
    assert "Would import 1 memory" in run(*command, "--dry-run").stdout
    assert store.list() == []
    done = run(*command)
    assert done.stdout == "Imported 1 memory, 1 skipped\n"
    assert "skipped line 2: it is not valid JSON" in done.stderr
    entry = store.search("zelda")[0].entry
    assert (entry.name, entry.description, entry.type) == ("Refunds", "Go first", "reference")
    again = json.loads(run(*command, "--json").stdout)
    assert (again["added"], [skip["known"] for skip in again["skipped"]]) == ([], [True, False])


def test_an_import_of_nothing_fails(run, folder):
    assert "No such file" in run("--dir", folder, "import", "none.md", code=1).stderr
    assert "nothing that could be imported" in run("--dir", folder, "import", "-", input="[]", code=1).stderr


def test_export_pipes_into_import(run, store, tmp_path):
    store.save(Entry("Queue order", description="Refunds go first", content="Always."))
    run("--dir", tmp_path / "new", "import", "-", input=run("--dir", store.dir, "export").stdout)
    assert (tmp_path / "new/queue-order.md").read_bytes() == (store.dir / "queue-order.md").read_bytes()


def test_export_replaces_no_file_unasked_and_never_a_memory(run, store, tmp_path):
    store.save(Entry("Queue order", content="Always."))
    target = tmp_path / "all.md"
    target.write_text("Mine.")
    assert "--force" in run("--dir", store.dir, "export", target, code=1).stderr
    assert target.read_text() == "Mine."
    run("--dir", store.dir, "export", target, "--force")
    assert "## Queue order" in target.read_text()
    run("--dir", store.dir, "export", store.dir / "queue-order.md", "--force", code=1)
    assert store.get("Queue order").content == "Always."


def test_import_starts_the_user_layer_and_prints_an_undo_that_works(run):
    done = run("import", "-", "--layer", "user", input="Prefers tabs.\n§\nWrites Go.\n")
    assert len(run("export", "--layer", "user").stdout.splitlines()) == 2
    run(*done.stderr.partition("run flyto-memory")[2].split())
    assert run("export", "--layer", "user").stdout == ""
