from dataclasses import replace
from datetime import UTC, datetime

import pytest

from flyto_memory import Add, Conversation, Entry, InMemoryStore, LayeredStore, Turn, TurnMemory
from flyto_memory.integrations.anthropic_tool import MemoryTool
from flyto_memory.stores.file.index_refresh import Catalog
from flyto_memory.stores.inner import inner


def note(number, **fields):
    path, updated = f"{'ab'[number % 2]}/{number}.md", datetime(2020, 1, 1 + number, tzinfo=UTC)
    return Entry(f"Note {number}", content="x" * number, path=path, updated=updated, **fields)


@pytest.mark.parametrize("layered", [False, True])
def test_picking_agrees_with_the_list(store, layered):
    gone = datetime(2001, 1, 1, tzinfo=UTC)
    store.apply(Add(note(n, pinned=n % 3 == 0, expires=gone if n == 6 else None)) for n in range(10))
    if layered:
        team = InMemoryStore()
        team.apply(Add(note(n, pinned=True)) for n in range(5, 14))
        team.save(replace(note(25), name="Note 1", pinned=True))
        store = LayeredStore(store, team=team)
    entries = store.list()
    assert inner(store).newest() == entries and inner(store).newest(limit=3) == entries[:3]
    assert inner(store).newest(pinned=True) == [entry for entry in entries if entry.pinned]
    assert inner(store).newest(under="a/") == [entry for entry in entries if entry.path.startswith("a/")]
    assert inner(store).newest(under="%") == inner(store).newest(under="\ud800") == []
    assert inner(store).outlines() == [(replace(entry, content=""), len(entry.content)) for entry in entries]


def test_nothing_that_serves_a_model_reads_every_file(store, monkeypatch):
    store.apply(Add(note(n, pinned=n == 3)) for n in range(25))
    turns = TurnMemory(store)
    turns.remember(Turn("Hello", "Hi"))
    loaded, load = set(), Catalog.load
    monkeypatch.setattr(Catalog, "load", lambda self, paths: loaded.update(paths) or load(self, paths))
    memory, tool = Conversation(LayeredStore(store, user=InMemoryStore())), MemoryTool(store)
    assert "\nxxx\n" in memory.system_block()
    assert "Note 24" in memory.tools.call("memory_search", {"query": ""}).text
    assert turns.recall(limit=1) == [Turn("Hello", "Hi")]
    assert "12B\t/memories/a/12.md" in tool.call({"command": "view", "path": "/memories"})
    tool.call({"command": "create", "path": "/memories/c/new.md", "file_text": "New"})
    assert "b/3.md" in loaded and len(loaded) < 10
