"""The behaviour that every `Store` shares, as tests that any back end can inherit."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from flyto_memory.core.changes import Add, Archive, Delete, Rename, Restore, Supersede, Update
from flyto_memory.core.entry import Entry, Match
from flyto_memory.core.errors import InvalidEntry, NotFound, RevisionConflict, SecretDetected, UnsafePath
from flyto_memory.core.store import Store

T = TypeVar("T")

_QUEUE = Entry("Queue order", description="Refunds drain before invoices", type="project", content="Refunds first.\n")
_DEPLOY = Entry("Deploy window", description="Releases go out on Tuesdays", type="project", content="Never Friday.\n")
_LOGS = Entry("Log retention", description="Access logs stay for a month", type="reference", content="Then purged.\n")
_THREADS = 6


@contextmanager
def _raises(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise AssertionError(f"{kind.__name__} was not raised")


def _names(found: Iterable[Entry | Match]) -> list[str]:
    return [(item.entry if isinstance(item, Match) else item).name for item in found]


def _get(store: Store, name: str) -> Entry:
    entry = store.get(name)
    assert entry is not None, f"{name} is missing"
    return entry


def _at_once(action: Callable[[int], T]) -> list[T]:
    start = threading.Barrier(_THREADS)

    def run(number: int) -> T:
        start.wait()
        return action(number)

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(run, range(_THREADS)))


class EmptyStoreContract:
    """The part of `StoreContract` that holds even for a store that keeps nothing."""

    def test_a_new_store_is_empty(self, store: Store) -> None:
        assert store.list() == []
        assert store.get("Queue order") is None
        assert store.search("refunds") == []
        assert store.find_relevant("do refunds drain before invoices?") == []
        assert isinstance(store.index_text(), str)

    def test_a_receipt_holds_the_memory_with_its_path_revision_and_dates(self, store: Store) -> None:
        receipt = store.save(_QUEUE)
        entry = receipt.entry
        assert (entry.name, entry.content, receipt.replaced) == (_QUEUE.name, _QUEUE.content, False)
        assert entry.path and entry.revision
        assert entry.created and entry.updated and entry.updated.tzinfo

    def test_an_empty_batch_changes_nothing(self, store: Store) -> None:
        assert store.apply([]).entries == ()
        assert store.list() == []

    def test_a_change_to_a_missing_memory_raises_not_found(self, store: Store) -> None:
        for change in (Update(_QUEUE), Rename("x", "y"), Supersede("x", _QUEUE), Archive("x"), Restore("x")):
            with _raises(NotFound):
                store.apply([change])
        with _raises(NotFound):
            store.apply([Delete("x")])
        assert store.delete("x") is False

    def test_a_malformed_or_oversized_memory_is_refused(self, store: Store) -> None:
        for entry in (
            replace(_QUEUE, name=""),
            replace(_QUEUE, name="n" * 201),
            replace(_QUEUE, description="d" * 2001),
            replace(_QUEUE, content="word " * 220_000),
        ):
            with _raises(InvalidEntry):
                store.save(entry)
        assert store.list() == []

    def test_a_path_cannot_leave_the_store(self, store: Store) -> None:
        with _raises(UnsafePath):
            store.save(replace(_QUEUE, path="../outside.md"))

    def test_a_secret_is_refused(self, store: Store) -> None:
        with _raises(SecretDetected):
            store.save(replace(_QUEUE, content="Use " + "ghp_" + "R7kq2ZxT9mWb4LcV8nYd3HsJ6fPa1GuE5oXi"))
        assert store.list() == []

    def test_closing_twice_is_harmless(self, store: Store) -> None:
        assert store.list() == []
        store.close()
        store.close()


class StoreContract(EmptyStoreContract):
    """Subclass it as `TestSomething`, and give it a pytest fixture `store` that makes a new, empty store.

    With another runner, call each `test_` method with such a store.
    """

    def test_every_field_comes_back(self, store: Store) -> None:
        entry = replace(
            _QUEUE,
            description='Order: "refunds" #1, then 库存',
            content="  indented\n\n---\nname: not a header\n",
            tags=("billing", "no"),
            source="review",
            pinned=True,
            expires=datetime(2999, 1, 2, 3, 4, 5, tzinfo=UTC),
            metadata={"owner": "payments"},
        )
        saved = store.save(entry).entry
        assert _get(store, entry.name) == saved
        assert replace(saved, path=None, revision=None, created=None, updated=None) == entry

    def test_a_memory_is_found_by_its_name_or_its_path(self, store: Store) -> None:
        saved = store.save(_QUEUE).entry
        assert store.get(saved.name) == store.get(saved.path or "") == saved

    def test_names_that_look_alike_stay_apart(self, store: Store) -> None:
        names = ["C++", "C#", "Build/release steps", "库存", "CON", "memory", "no", "12:30"]
        store.apply([Add(replace(_QUEUE, name=name, content=f"About {name}\n")) for name in names])
        assert [_get(store, name).content for name in names] == [f"About {name}\n" for name in names]
        assert sorted(_names(store.list())) == sorted(names)

    def test_saving_a_name_again_replaces_it(self, store: Store) -> None:
        first = store.save(_QUEUE).entry
        receipt = store.save(replace(_QUEUE, content="Reminders last.\n"))
        assert receipt.replaced
        assert (receipt.entry.path, receipt.entry.created) == (first.path, first.created)
        assert receipt.entry.revision != first.revision
        assert [entry.content for entry in store.list()] == ["Reminders last.\n"]

    def test_add_does_not_overwrite(self, store: Store) -> None:
        saved = store.save(_QUEUE).entry
        with _raises(RevisionConflict):
            store.apply([Add(replace(_QUEUE, content="Other.\n"))])
        assert store.list() == [saved]

    def test_a_stale_revision_is_refused(self, store: Store) -> None:
        stale = store.save(_QUEUE).entry.revision
        current = store.save(replace(_QUEUE, content="Second.\n"), expect=stale).entry
        name = current.name
        for change in (
            Update(_QUEUE, expect=stale),
            Rename(name, "Other", expect=stale),
            Supersede(name, _DEPLOY, expect=stale),
            Archive(name, expect=stale),
            Delete(name, expect=stale),
        ):
            with _raises(RevisionConflict):
                store.apply([change])
        assert store.list() == [current]

    def test_the_list_is_newest_first(self, store: Store) -> None:
        for entry, year in ((_QUEUE, 2021), (_DEPLOY, 2023), (_LOGS, 2022)):
            store.save(replace(entry, updated=datetime(year, 1, 1, tzinfo=UTC)))
        assert _names(store.list()) == _names([_DEPLOY, _LOGS, _QUEUE])

    def test_a_batch_is_all_or_nothing(self, store: Store) -> None:
        saved = store.save(_QUEUE).entry
        with _raises(NotFound):
            store.apply([Add(_DEPLOY), Delete(_QUEUE.name), Archive("missing")])
        assert store.list() == [saved]

    def test_a_change_sees_the_earlier_ones_of_its_batch(self, store: Store) -> None:
        store.apply([Add(_QUEUE), Rename(_QUEUE.name, "Drain order")])
        assert _names(store.list()) == ["Drain order"]

    def test_a_replayed_key_returns_the_first_receipt_and_writes_nothing(self, store: Store) -> None:
        first = store.apply([Add(_QUEUE)], key="turn-1")
        later = store.save(replace(_QUEUE, content="Later.\n")).entry
        again = store.apply([Add(_QUEUE)], key="turn-1")
        assert (again.entries, again.replayed, first.replayed) == (first.entries, True, False)
        with _raises(RevisionConflict):
            store.apply([Add(_DEPLOY)], key="turn-1")
        assert store.list() == [later]

    def test_a_failed_batch_does_not_use_up_its_key(self, store: Store) -> None:
        with _raises(NotFound):
            store.apply([Archive(_QUEUE.name)], key="turn-2")
        store.save(_QUEUE)
        store.apply([Archive(_QUEUE.name)], key="turn-2")
        assert store.list() == []

    def test_a_rename_keeps_the_text_and_frees_the_name(self, store: Store) -> None:
        store.save(_QUEUE)
        store.apply([Rename(_QUEUE.name, "Drain order")])
        assert store.get(_QUEUE.name) is None
        assert _get(store, "Drain order").content == _QUEUE.content

    def test_an_archived_memory_is_out_of_sight_until_it_is_restored(self, store: Store) -> None:
        store.save(_QUEUE)
        store.apply([Archive(_QUEUE.name)])
        self._assert_unseen(store)
        store.apply([Restore(_QUEUE.name)])
        assert _get(store, _QUEUE.name).content == _QUEUE.content

    def test_a_superseded_memory_gives_way_and_can_be_restored(self, store: Store) -> None:
        store.save(_QUEUE)
        store.apply([Supersede(_QUEUE.name, _DEPLOY)])
        self._assert_unseen(store)
        assert _names(store.list()) == [_DEPLOY.name]
        store.apply([Restore(_QUEUE.name)])
        assert _get(store, _QUEUE.name).content == _QUEUE.content

    def test_a_deleted_memory_is_gone_for_good(self, store: Store) -> None:
        store.save(_QUEUE)
        assert store.delete(_QUEUE.name) is True
        self._assert_unseen(store)
        with _raises(NotFound):
            store.apply([Restore(_QUEUE.name)])

    def test_an_expired_memory_is_out_of_sight(self, store: Store) -> None:
        store.save(replace(_QUEUE, expires=datetime(2001, 1, 1, tzinfo=UTC)))
        self._assert_unseen(store)

    def _assert_unseen(self, store: Store) -> None:
        assert store.get(_QUEUE.name) is None
        assert _QUEUE.name not in _names(store.list())
        assert _QUEUE.name not in _names(store.search("refunds") + store.find_relevant(_QUEUE.description))
        assert _QUEUE.name not in store.index_text()

    def test_search_puts_the_best_first_and_keeps_to_its_limit(self, store: Store) -> None:
        store.apply([Add(_QUEUE), Add(replace(_DEPLOY, content="Pause refunds during one.\n")), Add(_LOGS)])
        matches = store.search("refunds invoices")
        assert _names(matches)[:2] == _names([_QUEUE, _DEPLOY])
        assert 1 >= matches[0].score >= matches[1].score >= 0
        assert _names(store.search("refunds invoices", limit=1)) == [_QUEUE.name]

    def test_search_sees_an_update(self, store: Store) -> None:
        store.save(_QUEUE)
        assert _names(store.search("refunds")) == [_QUEUE.name]
        store.save(replace(_QUEUE, content="Chargebacks jump the line.\n"))
        assert [match.entry.content for match in store.search("chargebacks")] == ["Chargebacks jump the line.\n"]

    def test_any_text_is_a_query(self, store: Store) -> None:
        store.save(_QUEUE)
        for query in ("", '"', "NEAR(", "what's this?", "fix src/a.py", "a AND", "%", "\0", "库存"):
            assert set(_names(store.search(query) + store.find_relevant(query))) <= {_QUEUE.name}

    def test_recall_answers_a_related_prompt_and_is_silent_on_another(self, store: Store) -> None:
        store.apply([Add(_QUEUE), Add(_DEPLOY), Add(_LOGS)])
        assert _names(store.find_relevant("do refunds drain before invoices?"))[:1] == [_QUEUE.name]
        assert store.find_relevant("write a haiku about autumn") == []

    def test_the_index_names_each_memory_and_holds_no_control_code(self, store: Store) -> None:
        store.apply([Add(_QUEUE), Add(replace(_DEPLOY, description="Tuesdays \u202e only"))])
        text = store.index_text()
        assert _QUEUE.name in text and _DEPLOY.name in text
        assert "\u202e" not in text

    def test_threads_lose_no_write(self, store: Store) -> None:
        saved = _at_once(lambda number: store.save(replace(_QUEUE, name=f"Note {number}")).entry)
        assert sorted(_names(store.list())) == _names(saved)

    def test_of_threads_that_expect_one_revision_one_wins(self, store: Store) -> None:
        revision = store.save(_QUEUE).entry.revision

        def attempt(number: int) -> Entry | None:
            try:
                return store.save(replace(_QUEUE, content=f"Writer {number}\n"), expect=revision).entry
            except RevisionConflict:
                return None

        assert list(filter(None, _at_once(attempt))) == [_get(store, _QUEUE.name)]
