from dataclasses import replace

import pytest

from flyto_memory import Entry, InMemoryStore, with_secret_guard


class PlainStore:
    """Somebody else's store: the protocol and no more, with no guard, masks, paths or revisions."""

    def __init__(self):
        inner = InMemoryStore(with_secret_guard(enabled=False))

        def bare(entry):
            return entry and replace(entry, path=None, revision=None)

        def bare_matches(matches):
            return [replace(match, entry=bare(match.entry)) for match in matches]

        def apply(changes, *, key=None):
            receipt = inner.apply(changes, key=key)
            return replace(receipt, entries=tuple(map(bare, receipt.entries)))

        self.apply, self.save, self.index_text, self.close = apply, inner.save, inner.index_text, inner.close
        self.get = lambda name: bare(inner.get(name))
        self.list = lambda: [bare(entry) for entry in inner.list()]
        self.search = lambda query, *, limit=10: bare_matches(inner.search(query, limit=limit))
        self.find_relevant = lambda prompt, *, limit=5: bare_matches(inner.find_relevant(prompt, limit=limit))


@pytest.fixture
def plain_store():
    store = PlainStore()
    yield store
    store.close()


@pytest.fixture
def token():
    return "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def queue():
    return Entry("Queue order", description="The order in which refund jobs drain", content="Refunds go first.\n")
