from datetime import UTC, datetime

import pytest

from flyto_memory import Add, Archive, Delete, Entry, FileStore, Rename, Restore, Supersede, tidy
from flyto_memory.core.changes import Put
from flyto_memory.folder import state, usage
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.inner import inner


def holders(folder, word):
    files = (path for path in folder.glob(".flyto/**/*") if path.is_file())
    return [str(path.relative_to(folder)) for path in files if word.encode() in path.read_bytes().lower()]


def twice(store, name, word):
    return [store.save(Entry(name, content=f"{word} {number}")).batch for number in (1, 2)]


def by_hand(store):
    (store.dir / "plan.md").rename(store.dir / "roadmap.md")
    path = store.dir / "roadmap.md"
    path.write_text(path.read_text().replace("name: Plan", "name: Roadmap"))


LEAVES = {
    "rename": lambda store: store.apply([Rename("Plan", "Roadmap")]),
    "archive": lambda store: store.apply([Archive("Plan")]),
    "supersede": lambda store: store.apply([Supersede("Plan", Entry("Roadmap"))]),
    "moved by hand": by_hand,
    "removed by hand": lambda store: (store.dir / "plan.md").unlink(),
    "removed by a sync": lambda store: inner(store).write(WriteRequest([Put("plan.md", None)], action="sync")),
}


@pytest.mark.parametrize("leave", LEAVES)
def test_a_delete_spares_the_memory_that_had_the_path_before(store, folder, leave):
    twice(store, "Plan", "heron")
    LEAVES[leave](store)
    own = twice(store, "Plan", "walrus")
    assert [batch.id for batch in store.history(name="Plan")] == own[::-1]
    store.delete("Plan")
    assert holders(folder, "walrus") == []
    assert ".flyto/history/00000002" in holders(folder, "heron 1")


@pytest.mark.parametrize(("leave", "name"), [("rename", "Roadmap"), ("archive", ".archive/plan.md")])
def test_a_delete_spares_the_memory_that_has_the_path_now(store, folder, leave, name):
    twice(store, "Plan", "walrus")
    LEAVES[leave](store)
    first = store.apply([Add(Entry("Plan", content="heron 1"))], key="k")
    second = store.save(Entry("Plan", content="heron 2"))
    store.delete(name)
    assert holders(folder, "walrus") == []
    assert store.apply([Add(Entry("Plan", content="heron 1"))], key="k") == first
    store.undo(batch=second.batch)
    assert store.get("Plan").content == "heron 1"


@pytest.mark.parametrize(("name", "gone", "kept"), [("Plan", "new", "old"), (".archive/plan.md", "old", "new")])
def test_a_successor_with_the_same_name_is_another_memory(store, folder, name, gone, kept):
    twice(store, "Plan", "oldword")
    store.apply([Supersede("Plan", Entry("Plan", content="newword"))], key="k")
    store.save(Entry("Plan", content="newword 2"))
    store.delete(name)
    assert holders(folder, gone + "word") == []
    assert any("history" in path for path in holders(folder, kept + "word"))


@pytest.mark.parametrize(
    "changes",
    [
        [Delete("A"), Rename("B", "A")],
        [Rename("A", "C"), Rename("B", "A"), Delete("C")],
        [Rename("A", "C"), Rename("B", "A"), Rename("C", "B"), Delete("B")],
    ],
)
def test_two_memories_are_told_apart_within_one_batch(store, folder, changes):
    twice(store, "A", "walrus")
    twice(store, "B", "heron")
    store.apply(changes, key="k")
    assert holders(folder, "walrus") == []
    store.undo()
    assert [(entry.name, entry.content) for entry in store.list()] == [("B", "heron 2")]
    assert holders(folder, "heron 1")


@pytest.mark.parametrize(
    "journey",
    [
        lambda store: [store.apply([change]) for change in (Archive("Plan"), Restore("Plan"), Rename("Plan", "PLAN"))],
        lambda store: (LEAVES["removed by a sync"](store), store.undo()),
        lambda store: (store.undo(), store.undo(batch=1), store.save(Entry("Plan", content="mended"))),
        lambda store: (store.apply([Rename("Plan", "Plan", path="a/b.md")]), store.undo(), store.undo()),
        lambda store: (store.dir / "x.md").write_text(
            (store.dir / "plan.md").rename(store.dir / "x.md").read_text() + "!"
        ),
    ],
)
def test_a_delete_follows_its_memory_wherever_it_has_been(store, folder, journey):
    twice(store, "Plan", "walrus")
    journey(store)
    assert store.delete("Plan")
    assert holders(folder, "walrus") == holders(folder, "plan") == []


def test_history_follows_a_memory_into_the_archive(store):
    twice(store, "Plan", "heron")
    store.apply([Rename("Plan", "Roadmap")])
    store.save(Entry("Plan"))
    store.apply([Archive("Roadmap")])
    assert [batch.id for batch in store.history(name="Roadmap")] == [5, 3, 2, 1]
    assert [batch.id for batch in store.history(name="Plan")] == [4]


def test_after_a_delete_no_state_file_holds_the_name(folder):
    (folder / "MEMORY.md").write_text("- [Quokka](quokka.md)\n- [[Other]]\n")
    with FileStore(folder) as store:
        store.apply([Add(Entry("Quokka", content="lives on an island")), Add(Entry("Other"))], key="one")
        store.apply([Add(Entry("QUOKKA")), Delete("quokka-2.md")], key="two")
        inner(store).mark_used(store.list())
        tidy(store).apply()
        state.write_state(inner(store).folder, state.TIDY, {"reviewed": {"quokka.md": 1.0, "other.md": 1.0}})
        store.apply([Rename("Quokka", "Quokka diet")], key="three")
        inner(store).mark_used(store.list())
        usage.record(inner(store).folder, ["other.md", "quokka.md"], later := datetime(2200, 1, 1, tzinfo=UTC))
        assert {path.split("/")[1] for path in holders(folder, "quokka")} >= {"history", "keys", "usage", "tidy"}
        store.apply([Delete("Quokka diet")], key="four")
        assert holders(folder, "quokka") == []
        assert store.apply([Delete("Quokka diet")], key="four").replayed
        assert usage.read(inner(store).folder)[1] == {"other.md": later.timestamp()}
        assert state.read_state(inner(store).folder, state.TIDY)["reviewed"] == {"other.md": 1.0}


def test_each_state_file_says_what_an_erasure_does_to_it():
    named = {value for key, value in vars(state).items() if key != "STATE" and str(value).startswith(".flyto/")}
    groups = (state.REMOVED_BY_ERASE, state.KEYED_BY_PATH, state.REWRITTEN_BY_ERASE, state.LEFT_BY_ERASE)
    assert named == set().union(*groups)
