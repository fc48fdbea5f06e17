import json
import os
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from flyto_memory import (
    Archive,
    ConfigError,
    Entry,
    FileStore,
    GuardRejected,
    InvalidEntry,
    Rename,
    with_freshness,
    with_guard,
    with_project,
)
from flyto_memory.editor.transfer import importing
from flyto_memory.editor.transfer.exporting import entries_to_export, json_lines, markdown
from flyto_memory.editor.transfer.field_map import FieldMap
from flyto_memory.editor.transfer.importing import import_records
from flyto_memory.editor.transfer.sources import read_bytes, read_path

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
RECORDS = [
    {"title": "Café order", "body": "Refunds first.\nThen invoices.", "created_at": "2024-03-15", "ticket_id": 7},
    {"title": "Deploys", "body": "Never on Friday.", "created_at": "2024-04-20", "tags": ["ops", "rule"]},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
RULES = """# Shop

Read this first.

## Backend

### Setup
```sh
# not a heading
- not a bullet
```

## Style
Never do these:
- Use tabs
  - even in tests
- Push to main

## Ask before deleting
"""


def load(store, text, name="in.jsonl", split="auto", fields=None, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return import_records(store, read_bytes(data, name, split, fields or FieldMap()), **options)


def load_folder(store, path):
    return import_records(store, read_path(str(path), "auto", FieldMap()))


def lines(*records):
    return "\n".join(map(json.dumps, records))


def files(store):
    paths = [path for path in store.dir.rglob("*.md") if path.name != "MEMORY.md"]
    return {path.relative_to(store.dir).as_posix(): path.read_bytes() for path in paths}


def bodies(store):
    return {entry.name: entry.content for entry in store.list()}


@pytest.fixture
def other(tmp_path):
    with FileStore(tmp_path / "other") as store:
        yield store


def test_usual_keys_need_no_map(store):
    load(store, LINES)
    entry = store.get("Café order")
    assert (entry.description, entry.content) == ("Refunds first. Then invoices.", RECORDS[0]["body"])
    assert (entry.type, entry.metadata) == ("project", {"ticket_id": 7})
    assert entry.created == entry.updated == datetime(2024, 3, 15, tzinfo=UTC)
    assert store.get("Deploys").tags == ("ops", "rule")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        LINES.replace("\n", "\r"),
        LINES.replace("\n", ",\n"),
        LINES.replace("title", "TITLE").replace("created_at", "Created At").replace("ticket_id", "ticketId"),
        LINES.replace("2024-03-15", "15 March 2024").replace("2024-04-20", "4/20/2024"),
        LINES.replace('"2024-03-15"', "1710460800").replace('["ops", "rule"]', '"ops; rule"'),
        json.dumps(RECORDS, indent=2),
        json.dumps({"title": "My export", "memories": RECORDS}),
        json.dumps({record["title"]: {**record, "title": None} for record in RECORDS}),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
        LINES.replace("Deploys", "\\u001b[1mDeploys\\u001b[0m"),
    ],
    ids=range(14),
)
def test_json_as_people_save_it_imports_like_a_clean_file(store, other, saved):
    load(store, LINES)
    assert load(other, saved, "export.json").skipped == []
    assert files(other) == files(store)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ('{"title": "Torn", "bo', "not valid JSON at column"),
        ("42", "neither an object"),
        ('{"question": "Why?"}', "its keys: question"),
        ('{"body": "x", "date": "01/02/2024"}', "--day-first"),
        ('{"body": "x", "pinned": "maybe"}', "pinned"),
        ('{"body": "half \\ud800"}', "Unicode"),
        ('{"flyto_memory": 2, "name": "Later"}', "upgrade"),
        ('{"flyto_memory": 1, "name": "A", "header": {"x": " 1\\n---\\nbody"}}', "header"),
        ('{"flyto_memory": 1, "name": "A", "header": {"pinned": " true"}}', "header"),
        (json.dumps({"body": f"use {SECRET}"}), "secrets.allow"),
        (json.dumps({"body": "x", "extra": SECRET}), "secrets.allow"),
        (json.dumps({"body": "x" * 1_100_000}), "1 MiB"),
        (json.dumps({"body": "x", "extra": "y" * 70_000}), "64 KiB"),
        ("[" * 500_000, "nested"),
    ],
    ids=range(14),
)
def test_a_bad_record_is_skipped_with_its_reason_and_stops_no_other(store, bad, reason):
    report = load(store, LINES.replace("\n", f"\n{bad}\n", 1))
    ((where, why, known),) = report.skipped
    assert (where, known) == ("line 2", False)
    assert reason in why
    assert SECRET not in why
    assert bodies(store).keys() == {"Café order", "Deploys"}
    assert len(report.batches) == 1


def test_a_guard_refuses_only_its_record(folder):
    def guard(entry, old):
        if entry.name == "n3":
            raise GuardRejected("not that one")

    with FileStore(folder, with_guard(guard)) as store:
        report = load(store, lines(*({"name": f"n{n}", "body": "x"} for n in range(6))))
        assert [skip[:2] for skip in report.skipped] == [("line 4", "not that one")]
        assert len(store.list()) == 5


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ('[\n  {"body": "a"},\n  {"body": "b"},\n]', "in.json", "line [34].*comma"),
        ("a,b\n1,2\n", "in.csv", "convert"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "in.png", "not text"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(store, text, name, message):
    with pytest.raises(InvalidEntry, match=message):
        load(store, text, name)
    assert store.list() == []


@pytest.mark.parametrize(("day_first", "month"), [(True, 2), (False, 1)])
def test_an_option_settles_an_ambiguous_date(store, day_first, month):
    load(store, lines({"body": "x", "date": "01/02/24 10:30"}), fields=FieldMap(day_first=day_first))
    assert store.list()[0].created == datetime(2024, month, 3 - month, 10, 30, tzinfo=UTC)


def test_private_fields_are_searchable_and_never_in_a_name_or_description(store):
    tickets = lines(
        {"q": "Refund for Zelda Quux", "a": {"text": "Zelda Quux was paid."}, "who": {"name": "Zelda Quux"}},
        {"q": "Lost parcel", "Summary": "Lives at Xanadu"},
        {"summary": "Only Plugh"},
    )
    load(store, tickets, fields=FieldMap({"name": ["q"], "content": ["a.text"]}, ["who.name", "summary"]))
    shown = store.index_text() + repr([(entry.name, entry.description, entry.path) for entry in store.list()])
    for word in ("Quux", "Xanadu", "Plugh"):
        assert word.lower() not in shown.lower()
        assert len(store.search(word)) == 1
    assert "Refund for Zelda Quux" in store.get("Refund for …").content


@pytest.mark.parametrize(
    ("keys", "private", "message"),
    [({}, ["bodi"], '"bodi"'), ({"titel": ["x"]}, [], "not a field"), ({"description": ["a.b"]}, ["A"], "private")],
)
def test_a_wrong_map_imports_nothing(store, keys, private, message):
    with pytest.raises(ConfigError, match=message):
        load(store, LINES, fields=FieldMap(keys, private))
    assert store.list() == []


def test_nothing_is_lost_of_a_long_title_or_a_foreign_type(store):
    load(store, lines({"title": "word " * 60 + "end", "type": "Ticket"}))
    (entry,) = store.list()
    assert entry.content.endswith("word end")
    assert (entry.type, entry.metadata) == ("project", {"imported_type": "ticket"})


def test_a_taken_name_keeps_both_and_a_repeat_adds_nothing(store):
    store.save(Entry("Deploys", content="Mine."))
    text = lines(*({"title": "Deploys", "body": body} for body in ("One.", "Two.", "One.")))
    assert "Deploys (2)" in load(store, text).warnings[0]
    assert bodies(store) == {"Deploys": "Mine.", "Deploys (2)": "One.", "Deploys (3)": "Two."}
    before = files(store)
    assert [skip.known for skip in load(store, text).skipped] == [True] * 3
    assert files(store) == before


def test_a_repeat_undoes_no_edit_rename_or_archiving(store):
    load(store, LINES)
    store.save(Entry("Deploys", content="Fridays are fine now."))
    store.apply([Rename("Deploys", "Releases"), Archive("Café order")])
    assert load(store, LINES).added == load(store, LINES.replace("é", "e\u0301")).added == []


def test_a_large_import_shows_progress_and_each_batch_can_be_undone(store, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    steps = []
    report = load(store, lines(*(f"Fact {n}" for n in range(5))), progress=lambda *step: steps.append(step))
    assert steps == [(0, 5), (2, 5), (4, 5), (5, 5)]
    assert len(store.list()) == 5
    for batch in reversed(report.batches):
        store.undo(batch=batch)
    assert store.list() == []


def test_only_an_undated_record_gets_todays_code_as_evidence(folder, tmp_path):
    (tmp_path / "jobs.py").write_text("x = 1\n")
    with FileStore(folder, with_project(tmp_path), with_freshness()) as store:
        load(store, lines({"name": "New", "body": "jobs.py"}, {"name": "Old", "body": "jobs.py", "date": "2020-01-01"}))
        assert (len(store.get("New").refs), len(store.get("Old").refs)) == (1, 0)


@pytest.mark.parametrize(
    "saved", [RULES, "\ufeff\r\n" + RULES.replace("\n", "\r\n"), RULES.encode("utf-16")], ids=range(3)
)
def test_a_file_is_split_by_heading(store, saved):
    load(store, saved, "CLAUDE.md")
    assert bodies(store) == {
        "Read this first": "Read this first.",
        "Backend: Setup": "```sh\n# not a heading\n- not a bullet\n```",
        "Style": "Never do these:\n- Use tabs\n  - even in tests\n- Push to main",
        "Ask before deleting": "Ask before deleting",
    }


def test_a_bullet_keeps_its_heading_its_lead_in_and_its_children(store):
    load(store, RULES, "CLAUDE.md", "bullet")
    entry = store.get("Never do these: Push to main")
    assert (entry.description, entry.content) == (
        "Style: Never do these: Push to main",
        "Never do these:\nPush to main",
    )
    assert "Never do these:\nUse tabs\n  - even in tests" in bodies(store).values()
    assert len(store.list()) == 5


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# Rules\n\n* Use uv.\n* Keep commits small\n", {"Use uv", "Keep commits small"}),
        ("Uses Go. Likes tests.\n- mostly\n§\n库存每天同步。失败重试\n", {"Uses Go", "库存每天同步"}),
        ("Build\n-----\nRun make.\n\nC#\n---\nUse dotnet.\n", {"Build", "C#"}),
        ("---\nname: One note\n---\n## A\na\n## B\nb\n", {"One note"}),
    ],
)
def test_the_layout_of_a_file_decides_how_it_is_split(store, text, names):
    load(store, text, "notes.md")
    assert bodies(store).keys() == names


def test_a_folder_of_notes_keeps_its_paths_headers_and_ages(store, tmp_path):
    notes = {
        "queue.md": b"---\nname: Queue\nmine: kept # as is\nmetadata:\n  type: feedback\n---\nRefunds.\n",
        "a/README.md": b"One\n",
        "b/README.md": b"Two\n",
        "todo.txt": b"\xef\xbb\xbfBuy\r\nmilk\r\n",
        "MEMORY.md": b"- [Queue](queue.md) - order\n- Only written here\n",
        "leak.md": SECRET.encode(),
        "empty.md": b"",
        "photo.png": b"\0",
        ".obsidian/hidden.md": b"x",
    }
    for path, data in notes.items():
        (tmp_path / "notes" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "notes" / path).write_bytes(data)
        os.utime(tmp_path / "notes" / path, (10**9, 10**9))
    store.save(Entry("todo", content="Mine."))
    report = load_folder(store, tmp_path / "notes")
    assert {skip.where for skip in report.skipped} == {"MEMORY.md", "leak.md", "empty.md", "photo.png"}
    assert all(files(store)[path] == notes[path] for path in ("queue.md", "a/README.md", "b/README.md"))
    assert store.get("Queue").updated.year == store.get("todo (2)").updated.year == 2001
    assert (bodies(store)["todo"], bodies(store)["todo (2)"]) == ("Mine.", "Buy\nmilk")
    assert store.get("Only written here")
    assert len(store.list()) == 6
    assert load_folder(store, tmp_path / "notes").added == load_folder(store, store.dir).added == []


def test_a_link_out_of_the_folder_is_not_followed(store, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "private.md").write_text("Not for import.")
    (tmp_path / "notes/link.md").symlink_to(tmp_path / "private.md")
    (tmp_path / "notes/up").symlink_to(tmp_path)
    assert ["link" in skip.reason for skip in load_folder(store, tmp_path / "notes").skipped] == [True, True]
    assert store.list() == []


@pytest.mark.parametrize("path", ["../out.md", ".flyto/x.md", ".types/user.md", "MEMORY.md", "CLAUDE.md", "a?.md"])
def test_a_record_cannot_choose_a_path_that_is_no_memorys(store, path):
    load(store, lines({"flyto_memory": 1, "name": "Note", "content": "x", "path": path}))
    assert list(files(store)) == ["note.md"]


def test_an_export_imports_whole(store, other):
    moment = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
    full = Entry(
        "C++ / 库存",
        description="Two\nlines",
        type="feedback",
        content="\n---\nname: x\n---\n\u2028\x1b ",
        tags=["a, b"],
        source="capture",
        pinned=True,
        expires=moment,
        metadata={"camelCase": {"n": [1, None]}},
        refs=["src/a.py#f@v1-0123456789ab"],
        created=moment,
        path="sub/x.md",
    )
    for entry in (full, Entry("Bare"), Entry("Old", content="Was.")):
        store.save(entry)
    store.apply([Archive("Old", reason="wrong")])
    store.save(Entry("Old", content="Was."))
    (store.dir / "hand.md").write_text("---\ntype: recipe\nOwners:\n  - me\n---\nBy hand.\n")
    (store.dir / "plain.md").write_text("No header.\n")

    def exported(store):
        return "".join(json_lines(store, entries_to_export(store, archived=True)))

    text = exported(store)
    assert len(text.splitlines()) == 6
    assert load(other, text).skipped == []
    assert sorted(exported(other).splitlines()) == sorted(text.splitlines())
    assert other.get(full.name, include_expired=True) == store.get(full.name, include_expired=True)
    assert b"Owners:\n  - me\n" in files(other)["hand.md"]
    other.save(replace(other.get("Bare"), content="Edited since."))
    assert load(other, text).added == load(store, text).added == []


def test_in_a_markdown_export_each_memory_stays_under_its_own_heading(store):
    store.save(Entry("Last", content="Plain."))
    store.save(Entry("First", description="Why", content="# Title\n~~~~\n# code"))
    text = "".join(markdown(entries_to_export(store)))
    assert "## First\n\n> Why\n" in text
    assert "### Title\n~~~~\n# code\n~~~~\n\n## Last" in text


def test_a_bullet_is_not_named_for_what_its_heading_forbids(store):
    load(store, "## Always\n- Run the tests\n\n## Never\n- Push to main\n", "AGENTS.md", "bullet")
    assert bodies(store).keys() == {"Always: Run the tests", "Never: Push to main"}


def test_an_index_imported_alone_gives_no_memory_for_a_pointer_or_a_comment(store):
    index = "<!-- lint: off -->\n\n- [Queue](queue.md) - order\n- Only here <!-- a -->\n- <!-- a --> kept <!-- b -->\n"
    report = load(store, index, "MEMORY.md")
    assert bodies(store).keys() == {"Only here", "kept"}
    assert "import its folder" in report.skipped[0].reason
    assert report.skipped[1].reason == "it holds only a comment"
