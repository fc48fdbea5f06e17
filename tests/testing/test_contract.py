import asyncio
import subprocess
import sys
from dataclasses import replace

import pytest

from flyto_memory import Add, AsyncStore, Entry, FileStore, InMemoryStore, LayeredStore, Namespaces, NullStore
from flyto_memory.testing import StoreContract
from flyto_memory.testing.contract import EmptyStoreContract


class TestFileStore(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        with FileStore(tmp_path / "new") as store:
            yield store


class TestInMemoryStore(StoreContract):
    @pytest.fixture
    def store(self):
        with InMemoryStore() as store:
            yield store


class TestNullStore(EmptyStoreContract):
    @pytest.fixture
    def store(self):
        with NullStore() as store:
            yield store


class Awaited:
    def __init__(self, store):
        self._store = store

    def __getattr__(self, name):
        return lambda *arguments, **keywords: asyncio.run(getattr(self._store, name)(*arguments, **keywords))


class TestAsyncStore(StoreContract):
    @pytest.fixture
    def store(self):
        with InMemoryStore() as store:
            yield Awaited(AsyncStore(store))


class TestNamespace(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        with Namespaces(tmp_path / "root", max_open=1) as namespaces:
            namespaces.store("acme/user-4/2").save(Entry("Queue order", content="A neighbour's refunds."))
            yield namespaces.store("acme/user-4")


class TestLayeredStore(StoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        layers = {name: FileStore(tmp_path / name) for name in ("user", "team", "org")}
        with LayeredStore(FileStore(tmp_path / "project"), **layers) as store:
            yield store


class OneByOne(InMemoryStore):
    def apply(self, changes, *, key=None):
        changes = list(changes)
        for change in changes[:-1]:
            super().apply([change])
        return super().apply(changes[-1:], key=key)


class Keyless(InMemoryStore):
    def apply(self, changes, *, key=None):
        return super().apply(changes)


class LastWriterWins(InMemoryStore):
    def save(self, entry, *, expect=None):
        return super().save(entry)


class Tagless(InMemoryStore):
    def save(self, entry, *, expect=None):
        return super().save(replace(entry, tags=()), expect=expect)


@pytest.mark.parametrize(
    ("broken", "check"),
    [
        (OneByOne, StoreContract.test_a_batch_is_all_or_nothing),
        (Keyless, StoreContract.test_a_replayed_key_returns_the_first_receipt_and_writes_nothing),
        (LastWriterWins, StoreContract.test_of_threads_that_expect_one_revision_one_wins),
        (Tagless, StoreContract.test_every_field_comes_back),
        (NullStore, StoreContract.test_add_does_not_overwrite),
    ],
)
def test_the_contract_fails_a_broken_store(broken, check):
    with broken() as store, pytest.raises(Exception, match=r"assert|not raised|already exists"):
        check(StoreContract(), store)


def test_the_contract_runs_without_pytest():
    code = """
import sys
sys.modules["pytest"] = None
from flyto_memory import InMemoryStore
from flyto_memory.testing import StoreContract
print(len([getattr(StoreContract(), name)(InMemoryStore()) for name in dir(StoreContract) if name[:5] == "test_"]))
"""
    assert int(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout) > 25


def test_a_null_store_accepts_a_write_and_keeps_nothing(home):
    store = NullStore()
    for _ in range(2):
        receipt = store.apply([Add(Entry("Queue order", content="Refunds first."))], key="once")
        assert (receipt.entry.name, receipt.paths, receipt.replayed) == ("Queue order", (), False)
    assert (store.list(), store.search("refunds"), store.index_text()) == ([], [], "")
    assert not (home / ".flyto").exists()
