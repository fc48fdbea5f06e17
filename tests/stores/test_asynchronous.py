import asyncio
import threading

import pytest

from flyto_memory import (
    Add,
    AsyncStore,
    ConfigError,
    Entry,
    FileStore,
    InMemoryStore,
    LayeredStore,
    SyncResult,
    with_guard,
)


def test_the_loop_runs_on_while_a_write_waits_and_a_cancelled_batch_lands_whole(folder):
    entered, release = threading.Event(), threading.Event()

    def slow(new, old):
        entered.set()
        assert release.wait(60)

    async def main():
        async with AsyncStore(FileStore(folder, with_guard(slow))) as store:
            batch = [Add(Entry("One")), Add(Entry("Two"))]
            task = asyncio.create_task(store.apply(batch, key="turn"))
            assert await asyncio.to_thread(entered.wait, 60)
            task.cancel()
            release.set()
            assert (await store.apply(batch, key="turn")).replayed
            assert task.cancelled()
            return await store.list()

    assert {entry.name for entry in asyncio.run(main())} == {"One", "Two"}


def test_filters_reach_the_store(store):
    async def main():
        wrapped = AsyncStore(store)
        await asyncio.gather(*(wrapped.save(Entry(f"Refund {tag}", tags=[tag])) for tag in "abc"))
        return await wrapped.list(tag="a"), await wrapped.search("refund", tag="b")

    listed, found = asyncio.run(main())
    assert ([entry.name for entry in listed], [match.entry.name for match in found]) == (["Refund a"], ["Refund b"])


def test_a_store_with_no_remote_has_nothing_to_sync():
    assert asyncio.run(AsyncStore(InMemoryStore()).sync()) == SyncResult()


@pytest.mark.parametrize("wrong", ["notes/memory", None, AsyncStore(InMemoryStore())])
def test_only_a_blocking_store_can_be_wrapped(wrong):
    with pytest.raises(ConfigError, match="wraps a store"):
        AsyncStore(wrong)


def test_a_layered_store_does_not_pretend_to_have_synced():
    with pytest.raises(ConfigError, match="each layer has its own sync"):
        asyncio.run(AsyncStore(LayeredStore(InMemoryStore())).pull())
