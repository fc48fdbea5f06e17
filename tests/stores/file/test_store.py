import logging
import os
import stat
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from flyto_memory import (
    Add,
    AmbiguousName,
    Archive,
    ConfigError,
    Entry,
    FileStore,
    FlytoMemoryError,
    InvalidEntry,
    NotFound,
    ReadOnly,
    Rename,
    Restore,
    RevisionConflict,
    Supersede,
    Update,
    with_backups,
    with_clock,
    with_observer,
    with_read_only,
)
from tests.faults import stored

NOW = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


def names(entries):
    return [getattr(entry, "entry", entry).name for entry in entries]


def test_the_file_format(folder):
    with FileStore(folder, with_clock(lambda: NOW)) as store:
        receipt = store.save(Entry("Queue order", description="In order: refunds", content="Refunds first."))
        assert (receipt.replaced, receipt.pushed, receipt.warnings) == (False, False, ())
        assert store.get("Queue order") == store.get("queue-order") == store.get("queue-order.md") == receipt.entry
    assert (folder / "queue-order.md").read_text() == (
        '---\nname: Queue order\ndescription: "In order: refunds"\ntype: project\nversion: 1\n'
        "created: 2026-03-04T05:06:07Z\nupdated: 2026-03-04T05:06:07Z\n---\nRefunds first.\n"
    )


def test_an_entry_is_immutable():
    entry = Entry("A", metadata={"k": 1}, tags=["t"])
    with pytest.raises(FrozenInstanceError):
        entry.name = "B"
    with pytest.raises(TypeError):
        entry.metadata["k"] = 2
    assert entry in {replace(entry)}


def test_reading_creates_no_folder_and_changes_no_file(tmp_path, store, folder):
    with FileStore(tmp_path / "absent") as absent:
        assert (absent.list(), absent.search("x"), absent.index_text(), absent.get("x")) == ([], [], "", None)
        assert not absent.dir.exists()
        absent.save(Entry("A"))
        assert names(absent.list()) == ["A"]
    (folder / "a.md").write_bytes(b"---\r\nname: Menu\r\n---\r\ncaf\xe9")
    before = stored(folder)
    assert names(store.list()) == names(store.find_relevant("cafe menu")) == ["Menu"]
    assert "Menu" in store.index_text()
    assert stored(folder) == before


def test_awkward_names_get_six_plain_files(store, folder):
    wanted = ["Build/release steps", "C++", "C#", "库存", "CON", "memory"]
    paths = [store.save(Entry(name, content=name)).entry.path for name in wanted]
    assert paths == ["build-release-steps.md", "c.md", "c-2.md", "库存.md", "con-note.md", "memory-note.md"]
    assert [store.get(name).content for name in wanted] == wanted
    assert all(path in (folder / "MEMORY.md").read_text() for path in paths)


def test_new_files_never_collide_by_case_or_normal_form(store, folder):
    (folder / "Plan.md").write_text("---\nname: Other\n---\n")
    (folder / "cafe\u0301.md").write_text("---\nname: Else\n---\n")
    assert store.save(Entry("plan")).entry.path == "plan-2.md"
    assert store.save(Entry("Café")).entry.path == "café-2.md"
    assert len(store.save(Entry("库" * 200)).entry.path.encode()) < 130


def test_a_save_by_name_updates_in_place_and_keeps_the_rest(store, folder):
    path = folder / "site-plan.md"
    path.write_text(
        "---\nname: Site Plan\n# mine\ndescription: order: a, b\ntype: feedback\ntags: [x]\nown: 1\n---\nOld\n"
    )
    path.chmod(0o664)
    head = path.read_text().partition("---\nOld")[0]
    receipt = store.save(Entry("Site Plan", content="New"))
    assert receipt.replaced
    assert path.read_text().startswith(head + "updated: ")
    assert path.read_text().endswith("Z\n---\nNew\n")
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o664
    assert store.save(replace(receipt.entry, tags=())).entry.tags == ()


def test_a_change_stamps_updated_unless_the_caller_gave_a_date(folder):
    now = [NOW]
    with FileStore(folder, with_clock(lambda: now[0])) as store:
        first = store.save(Entry("A", content="1")).entry
        now[0] += timedelta(days=1)
        assert store.save(first).entry == first
        assert store.save(replace(first, content="2")).entry.updated == now[0]
        assert store.save(replace(first, content="3")).entry.updated == now[0]
        assert store.save(Entry("A", updated=datetime(2001, 1, 1))).entry.updated.year == 2001
        assert store.get("A").created == NOW


def test_age_comes_from_the_header_and_else_from_the_mtime(store, folder):
    (folder / "dated.md").write_text("---\nname: Dated\nupdated: 2026-03-04T05:06:07Z\n---\n")
    (folder / "plain.md").write_text("Plain\n")
    os.utime(folder / "plain.md", (1e9, 1e9))
    assert [entry.updated.timestamp() for entry in store.list()] == [NOW.timestamp(), 1e9]
    store.apply([Rename("plain", "moved"), Archive("moved"), Restore("moved")])
    assert store.get("moved").updated.timestamp() == 1e9


def test_an_ambiguous_name_lists_its_candidates(store, folder):
    for path in ("a.md", "b.md"):
        (folder / path).write_text("---\nname: Twin\n---\n")
    for attempt in (store.get, store.delete, lambda name: store.save(Entry(name))):
        with pytest.raises(AmbiguousName, match=r"a\.md, b\.md"):
            attempt("Twin")
    assert store.get("b.md").name == "Twin"


def test_expect_is_compare_and_swap(store, folder):
    entry = store.save(Entry("A", content="1")).entry
    entry = store.save(replace(entry, content="2"), expect=entry.revision).entry
    (folder / "a.md").write_text("by hand\n")
    with pytest.raises(RevisionConflict, match="read it again"):
        store.save(replace(entry, content="3"), expect=entry.revision)
    assert store.get("a").content == "by hand"


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (Add(Entry("A")), RevisionConflict),
        (Update(Entry("absent")), NotFound),
        (Rename("A", "B"), RevisionConflict),
        (Restore("A"), NotFound),
        (Supersede("A", "A"), InvalidEntry),
        (Entry("not a change"), InvalidEntry),
    ],
)
def test_one_bad_change_stops_the_whole_batch(store, folder, bad, error):
    store.save(Entry("A"))
    before = stored(folder)
    with pytest.raises(error):
        store.apply([Add(Entry("B")), bad])
    assert stored(folder) == before


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": " "}, "needs a name"),
        ({"name": "a\nb"}, "one line"),
        ({"name": "n" * 201}, "200"),
        ({"description": "d" * 2001}, "2,000"),
        ({"content": "库" * 400_000}, "1 MiB"),
        ({"metadata": {"k": "v" * 70_000}}, "64 KiB"),
        ({"metadata": {"k": object()}}, "JSON"),
        ({"content": b"bytes"}, "must be text"),
        ({"content": "\udcff"}, "Unicode"),
    ],
)
def test_a_bad_entry_is_refused_with_the_reason(store, fields, message):
    with pytest.raises(InvalidEntry, match=message):
        store.save(Entry(**{"name": "A", **fields}))


def test_an_overlong_batch_is_refused(store):
    with pytest.raises(InvalidEntry, match="10,000"):
        store.apply([Add(Entry("A"))] * 10_001)


def test_a_key_replays_the_first_receipt_in_any_process(store, folder):
    first = store.apply([Add(Entry("A", metadata={"k": [1]}))], key="turn-1")
    store.save(Entry("A", content="later"))
    with FileStore(folder) as other:
        assert other.apply([Add(Entry("A", metadata={"k": [1]}))], key="turn-1") == first
        assert other.get("A").content == "later"
        with pytest.raises(RevisionConflict, match="another batch"):
            other.apply([Add(Entry("B"))], key="turn-1")


@pytest.mark.parametrize("name", ["Port", "New port"])
def test_supersede_archives_the_old_text_and_names_its_successor(store, name):
    store.save(Entry("Port", type="reference", content="8000"))
    new = store.apply([Supersede("Port", Entry(name, content="9000"), reason="moved")]).entry
    (old,) = store.list(archived=True)
    assert store.list() == [new]
    assert (old.content, old.superseded_by, new.type) == ("8000", new.path, "reference")
    assert store.search("8000") == []


def test_archiving_one_name_twice_keeps_both(store):
    for content in ("first", "second"):
        store.apply([Add(Entry("A", content=content)), Archive("A")])
    with pytest.raises(AmbiguousName):
        store.apply([Restore("A")])
    assert store.apply([Restore(".archive/a~2.md")]).entry.path == "a.md"
    assert (store.get("A").content, store.list(archived=True)[0].content) == ("second", "first")


def test_an_expired_memory_is_hidden_and_a_save_revives_it(folder):
    now = [NOW]
    with FileStore(folder, with_clock(lambda: now[0])) as store:
        store.save(Entry("Freeze", content="walrus", expires=NOW + timedelta(days=1)))
        assert store.search("walrus")
        now[0] += timedelta(days=1)
        assert (store.get("Freeze"), store.list(), store.search("walrus"), store.index_text()) == (None, [], [], "")
        assert names(store.list(include_expired=True)) == ["Freeze"]
        assert store.save(Entry("Freeze")).replaced
        assert store.get("Freeze")


def test_filters_apply_before_the_limit(store):
    store.apply([Add(Entry(f"walrus {n}")) for n in range(80)])
    store.save(Entry("Odd", type="user", tags=["Ops"], metadata={"tier": 2}, content="a long text on one walrus"))
    for wanted in ({"type": "user"}, {"tag": "ops"}, {"metadata": {"tier": 2}}, {"metadata": {"tier": "2"}}):
        assert names(store.list(**wanted)) == names(store.search("walrus", limit=1, **wanted)) == ["Odd"]
    scores = [match.score for match in store.search("walrus", limit=100)]
    assert len(store.search("walrus", limit=100, min_score=scores[0])) == scores.count(scores[0]) < 81


def test_a_backupper_sees_the_old_bytes_and_its_failure_stops_nothing(folder):
    seen = []

    class Broken:
        def backup(self, path):
            seen.append(path.read_text())
            raise OSError("tape jam")

    with FileStore(folder, with_backups(Broken())) as store:
        store.save(Entry("A", content="old"))
        receipt = store.save(Entry("A", content="new"))
        assert store.get("A").content == "new"
    assert [text.endswith("old\n") for text in seen] == [True]
    assert "backup of a.md failed" in receipt.warnings[0]


def test_events_and_logs_hold_no_text_and_no_query(folder, caplog):
    events = []
    caplog.set_level(logging.DEBUG, "flyto_memory")
    with FileStore(folder, with_observer(lambda event: 1 / 0), with_observer(events.append)) as store:
        store.save(Entry("A", description="walrus", content="walrus"))
        assert store.search("walrus")
    assert [event.name for event in events] == ["batch.applied", "search"]
    assert len(events[1].data["query"]) == 12
    assert "batch.applied" in caplog.text
    assert "walrus" not in repr(events) + caplog.text


def test_the_library_prints_nothing_and_a_read_loads_no_heavy_module(store, folder):
    store.save(Entry("Walrus", metadata={"deep": {"a": ["b c"]}}))
    (folder / "huge.md").write_text("x" * 2**21)
    store.list()
    script = (
        "import sys, flyto_memory as f; assert f.FileStore(sys.argv[1]).find_relevant('walrus');"
        "assert not {'structlog', 'git', 'filelock', 'frontmatter', 'yaml', 'click', 'watchdog'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_read_only_store_refuses_changes(folder):
    with FileStore(folder, with_read_only()) as store, pytest.raises(ReadOnly):
        store.save(Entry("A"))


def test_an_option_that_was_not_called_is_named(folder):
    with pytest.raises(ConfigError, match="with_read_only"):
        FileStore(folder, with_read_only)


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.apply([Archive("A", reason=object())]),
        lambda store: store.apply([Archive("A", reason="\udc80")]),
        lambda store: store.apply([Rename("A", "B", path=store.dir / "b.md")]),
        lambda store: store.apply([Restore(None)]),
        lambda store: store.save(Entry("B", path="a/" * 3000 + "b.md")),
        lambda store: store.save(Entry("B", metadata={"n": 10**5000})),
        lambda store: store.save(Entry("B", expires=datetime.min.replace(tzinfo=timezone(timedelta(hours=5))))),
        lambda store: store.types.register("decision"),
        lambda store: FileStore(None),
    ],
)
def test_a_wrong_argument_gets_one_of_our_errors(store, call):
    saved = store.save(Entry("A")).entry
    with pytest.raises(FlytoMemoryError):
        call(store)
    assert store.list() == [saved]


def test_a_memory_moved_to_another_folder_keeps_its_own_links(store):
    store.save(Entry("A", content="[b](b.md), [docs](../docs/x.md), [me](a.md), [[B]]"))
    moved = store.apply([Rename("A", "A", path="sub/a.md")]).entry
    assert moved.content == "[b](../b.md), [docs](../../docs/x.md), [me](a.md), [[B]]"


def test_an_ignore_file_that_a_full_disk_left_empty_is_written_again(store, folder):
    (folder / ".flyto").mkdir(exist_ok=True)
    (folder / ".flyto" / ".gitignore").write_text("")
    store.save(Entry("A"))
    assert (folder / ".flyto" / ".gitignore").read_text() == "*\n"


def test_a_key_replays_whatever_the_order_of_metadata_or_the_time_zone(store):
    noon = datetime(2040, 1, 1, 12, tzinfo=UTC)
    store.apply([Add(Entry("A", metadata={"a": 1, "b": 2}, expires=noon))], key="k")
    same = Entry("A", metadata={"b": 2, "a": 1}, expires=noon.astimezone(timezone(timedelta(hours=2))))
    assert store.apply([Add(same)], key="k").replayed
    with pytest.raises(RevisionConflict):
        store.apply([Add(replace(same, pinned=True))], key="k")


@pytest.mark.parametrize("wrong", [{"type": 5}, {"tag": ["a"]}, {"metadata": 5}])
def test_a_filter_of_the_wrong_kind_is_refused(store, wrong):
    with pytest.raises(InvalidEntry, match="filters"):
        store.list(**wrong)
