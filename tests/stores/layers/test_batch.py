import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from flyto_memory import (
    Add,
    Archive,
    Delete,
    Entry,
    FileStore,
    InMemoryStore,
    InvalidEntry,
    LayeredStore,
    RevisionConflict,
    SecretDetected,
    StorageError,
    Update,
)
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.history import undo
from tests.faults import at_step, disk_full, killed_at, needs_fork

ME, FACT = Entry("Me", type="user", content="Knows Go"), Entry("Fact", content="Refunds first")
BOTH = [Add(ME), Add(FACT)]


def layered(root, project="project"):
    return LayeredStore(FileStore(root / project), user=FileStore(root / "user"), team=FileStore(root / "team"))


def names(store):
    return sorted(entry.name for entry in store.list())


@pytest.fixture
def store(tmp_path):
    with layered(tmp_path) as store:
        yield store


@pytest.mark.parametrize("in_memory", [(), ("user",), ("project",), ("project", "user")])
def test_a_batch_for_two_layers_gives_one_receipt_in_order_and_replays_it(tmp_path, in_memory):
    layers = {n: InMemoryStore() if n in in_memory else FileStore(tmp_path / n) for n in ("project", "user")}
    batch = [Add(Entry("First")), *BOTH]
    with LayeredStore(**layers) as store:
        first, second = store.apply(batch, key="turn"), store.apply(batch, key="turn")
        assert [(e.name, store.layer_of(e)) for e in first.entries] == [
            ("First", "project"),
            ("Me", "user"),
            ("Fact", "project"),
        ]
        assert second == first and second.replayed and not first.replayed


def test_a_replay_is_known_although_its_changes_would_now_go_elsewhere(store):
    store.save(ME)
    store.layers["team"].save(Entry("Deploy", content="Tuesday"))
    for key, change in (("a", Archive("Me")), ("b", Update(Entry("Deploy", content="Monday")))):
        assert store.apply([change], key=key).entries == store.apply([change], key=key).entries


def test_a_key_belongs_to_one_batch_across_layers_but_not_across_projects(store, tmp_path):
    store.apply([Add(ME)], key="turn-1")
    with pytest.raises(RevisionConflict, match="another batch"):
        store.apply([Add(FACT)], key="turn-1")
    with layered(tmp_path, "second") as other:
        other.apply([Add(Entry("Tastes", type="user"))], key="turn-1")
        assert names(other) == ["Me", "Tastes"]


@pytest.mark.parametrize("kind", ["user", "project"])
def test_a_refusal_in_either_layer_writes_to_neither(store, kind):
    with pytest.raises(SecretDetected):
        store.apply([*BOTH, Add(Entry("Key", type=kind, content="ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"))])
    assert names(store) == [] and store.layers["user"].history() == []


def test_a_delete_from_the_user_layer_needs_its_own_batch(store):
    store.save(ME)
    with pytest.raises(InvalidEntry, match="batch of its own"):
        store.apply([Delete("Me"), Add(FACT)])
    assert names(store) == ["Me"]


def test_erasing_a_user_memory_leaves_its_text_in_neither_folder(store, tmp_path):
    store.apply(BOTH, key="turn")
    store.delete("Me")
    assert [entry.name for entry in store.apply(BOTH, key="turn").entries] == ["Fact"]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"Knows Go" in path.read_bytes()]


@pytest.mark.slow
@needs_fork
def test_a_kill_at_any_step_leaves_all_or_nothing_and_the_retry_lands_once(tmp_path):
    halves = 0
    for step in itertools.count(1, 2):
        root = tmp_path / str(step)
        if not killed_at(step, lambda root=root: layered(root).apply(BOTH, key="turn")):
            break
        halves += (root / "user/me.md").exists() and not (root / "project/fact.md").exists()
        with layered(root) as store:
            assert names(store) in ([], ["Fact", "Me"]), step
            assert [entry.name for entry in store.apply(BOTH, key="turn").entries] == ["Me", "Fact"]
            assert names(store) == ["Fact", "Me"]
    assert halves


def test_a_failed_write_in_the_project_takes_the_users_half_back(tmp_path):
    taken_back = 0
    for step in range(1, 16):
        with layered(tmp_path / str(step)) as store:
            try:
                with at_step(step, disk_full, calls=["replace"]):
                    store.apply(BOTH)
            except StorageError:
                assert names(store.layers["user"]) == names(store.layers["project"]) == []
                taken_back += bool(store.layers["user"].history())
    assert taken_back


def test_writers_who_race_with_one_key_write_once(tmp_path):
    start = threading.Barrier(4)

    def write(_):
        with layered(tmp_path) as store:
            start.wait()
            return store.apply(BOTH, key="turn")

    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(write, range(4)))
    assert sorted(receipt.replayed for receipt in receipts) == [False, True, True, True]


def test_undo_reverts_both_halves_or_neither(store):
    store.apply(BOTH)
    assert undo(store.layers, None, None).keys() == {"project", "user"} and names(store) == []
    undo(store.layers, None, None)
    assert names(store) == ["Fact", "Me"]
    store.save(Entry("Me", content="Knows Rust"))
    with pytest.raises(RevisionConflict):
        undo(store.layers, "project", None)
    assert names(store) == ["Fact", "Me"]


def test_undo_passes_over_a_sync_of_a_farther_layer(store):
    store.save(FACT)
    inner(store.layers["team"]).write(WriteRequest([Add(Entry("Arrived"))], action="sync"))
    undo(store.layers, None, None)
    assert names(store) == ["Arrived"]
