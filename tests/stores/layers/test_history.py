import pytest

from flyto_memory import Add, Entry, FileStore, InMemoryStore, LayeredStore, NotFound


@pytest.fixture
def store(tmp_path):
    with LayeredStore(FileStore(tmp_path / "project"), user=FileStore(tmp_path / "user")) as store:
        yield store


def test_history_names_each_batchs_layer_newest_first(store):
    store.save(Entry("Queue"))
    store.save(Entry("Tabs", type="user"))
    assert [(b.layer, b.id, b.paths) for b in store.history()] == [
        ("user", 1, ("tabs.md",)),
        ("project", 1, ("queue.md",)),
    ]
    assert [b.layer for b in store.history(layer="project")] == ["project"]
    assert [b.layer for b in store.history(name="Tabs")] == ["user"]
    assert len(store.history(limit=1)) == 1
    with pytest.raises(NotFound):
        store.history(layer="team")


def test_undo_takes_the_last_batch_of_any_layer_or_the_one_named(store):
    store.save(Entry("Queue"))
    store.save(Entry("Tabs", type="user"))
    assert store.undo().paths == ("tabs.md",)
    assert store.undo(batch=1).paths == ("queue.md",)
    store.undo(layer="user")
    assert [entry.name for entry in store.list()] == ["Tabs"]


def test_one_undo_reverts_a_step_that_spanned_two_layers(store):
    store.apply([Add(Entry("Queue")), Add(Entry("Tabs", type="user"))])
    assert {batch.action for batch in store.history()} == {"add"}
    assert sorted(store.undo().paths) == ["queue.md", "tabs.md"]
    assert store.list() == []


def test_undoing_a_promotion_brings_the_memory_back_to_its_layer(store):
    store.save(Entry("Queue"))
    store.promote("Queue", to="user")
    store.undo()
    assert store.layer_of(store.get("Queue")) == "project"
    assert store.layers["user"].list() == []


def test_layers_in_memory_have_no_history():
    store = LayeredStore(InMemoryStore())
    store.save(Entry("Queue"))
    assert store.history() == []
    with pytest.raises(NotFound, match="keeps no history"):
        store.undo()


@pytest.mark.parametrize("by_id", [False, True])
def test_one_layers_own_store_undoes_both_halves_of_a_promotion(store, by_id):
    store.save(Entry("Queue"))
    receipt = store.promote("Queue", to="user")
    with FileStore(store.layers["user"].dir) as user:
        assert "reverted too" in user.undo(batch=receipt.batch if by_id else None).warnings[0]
    assert store.layer_of(store.get("Queue")) == "project" and store.layers["user"].list() == []
    store.layers["project"].undo()
    assert store.layer_of(store.get("Queue")) == "user"
    store.undo()
    assert store.layer_of(store.get("Queue")) == "project"


def test_half_of_a_promotion_is_not_undone_unasked_once_the_project_has_moved(store, tmp_path):
    store.save(Entry("Queue"))
    store.promote("Queue", to="user")
    store.close()
    (tmp_path / "project").rename(tmp_path / "moved")
    with pytest.raises(NotFound, match="half of a promotion"):
        store.layers["user"].undo()
    assert store.layers["user"].get("Queue")
