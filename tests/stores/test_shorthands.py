import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from flyto_memory import (
    AsyncStore,
    ConfigError,
    Entry,
    InMemoryStore,
    InvalidEntry,
    LayeredStore,
    RevisionConflict,
    with_freshness,
)


@pytest.fixture(params=["file", "layered"])
def any_store(request, store):
    return store if request.param == "file" else LayeredStore(store, user=InMemoryStore())


def test_a_filter_takes_several_types(any_store):
    for kind in ("user", "feedback", "project"):
        any_store.save(Entry(f"Queue {kind}", type=kind))
    assert {entry.type for entry in any_store.list(type=["User", "feedback"])} == {"user", "feedback"}
    assert {match.entry.type for match in any_store.search("queue", type={"project", "user"})} == {"project", "user"}
    assert any_store.list(type=()) == []
    with pytest.raises(InvalidEntry):
        any_store.list(type=["user", 7])


def test_archive_and_restore(any_store):
    any_store.save(Entry("Queue order"))
    with pytest.raises(RevisionConflict):
        any_store.archive("Queue order", expect="0" * 64)
    assert any_store.archive("Queue order", reason="done").entry.path == ".archive/queue-order.md"
    assert any_store.list() == [] and any_store.restore("Queue order").entry == any_store.get("Queue order")
    waited = AsyncStore(any_store)
    assert asyncio.run(waited.archive("Queue order")) and any_store.list() == []
    assert asyncio.run(waited.restore("Queue order")).entry.path == "queue-order.md"


def test_a_freshness_threshold_may_be_a_timedelta():
    store = InMemoryStore(with_freshness(hours=timedelta(days=2), hours_by_type={"user": timedelta(minutes=30)}))
    for kind in ("user", "project"):
        store.save(Entry(f"Queue {kind}", type=kind, updated=datetime.now(UTC) - timedelta(hours=30)))
    assert {match.entry.type: bool(match.notes) for match in store.search("queue")} == {"user": True, "project": False}
    with pytest.raises(ConfigError):
        with_freshness(hours=timedelta(days=-1))
