"""A FileStore against two dicts, with crashes, hand edits and a vanishing index."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from flyto_memory import Add, Archive, Delete, Entry, FileStore, FlytoMemoryError, Rename, Restore, Supersede
from tests.faults import Crash, at_step, crash

pytestmark = pytest.mark.slow

WORDS = ["walrus", "badger", "otter"]
names = st.sampled_from(["one", "two", "库存"])
entries = st.builds(Entry, names, content=st.sampled_from(WORDS))
changes = st.one_of(
    st.builds(Add, entries, replace=st.just(True)),
    st.builds(Add, entries),
    st.builds(Rename, names, names),
    st.builds(Supersede, names, entries),
    *(st.builds(change, names) for change in (Archive, Restore, Delete)),
)


def predict(state, batch):
    """The (live, archived) after a batch. Raises LookupError or ValueError for one that must be refused."""
    live, archived = dict(state[0]), list(state[1])

    def put(name, content):
        if name in live:
            raise KeyError(name)
        live[name] = content

    def unshelve(name):
        (item,) = [item for item in archived if item[0] == name]
        archived.remove(item)
        return item

    for change in batch:
        if isinstance(change, Add):
            if change.replace:
                live.pop(change.entry.name, None)
            put(change.entry.name, change.entry.content)
        elif isinstance(change, Rename):
            put(change.to, live.pop(change.name))
        elif isinstance(change, Archive | Supersede):
            archived.append((change.name, live.pop(change.name)))
            if isinstance(change, Supersede):
                live[change.by.name] = change.by.content
        elif isinstance(change, Restore):
            put(*unshelve(change.name))
        elif live.pop(change.name, None) is None:
            unshelve(change.name)
    return live, sorted(archived)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.store = FileStore(self.folder)
        self.state = ({}, [])
        self.undoable = None

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.folder)

    def observe(self):
        live = {entry.name: entry.content for entry in self.store.list()}
        return live, sorted((entry.name, entry.content) for entry in self.store.list(archived=True))

    @rule(batch=st.lists(changes, min_size=1, max_size=3), step=st.none() | st.integers(1, 30))
    def apply(self, batch, step):
        try:
            after = predict(self.state, batch)
        except (LookupError, ValueError):
            with pytest.raises(FlytoMemoryError):
                self.store.apply(batch)
            return
        try:
            with at_step(step or 10**6, crash, repeat=True):
                receipt = self.store.apply(batch)
        except Crash:
            self.store.close()
            self.store = FileStore(self.folder)
            assert self.observe() in (self.state, after)
            self.state, self.undoable = self.observe(), None
        else:
            erases = any(isinstance(change, Delete) for change in batch)
            self.state, self.undoable = after, self.state if receipt.batch and not erases else None

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        self.store.undo()
        self.state, self.undoable = self.undoable, self.state

    @rule(entry=entries)
    def edit_by_hand(self, entry):
        if old := self.store.get(entry.name):
            (self.folder / old.path).write_text(f"---\nname: {entry.name}\n---\n{entry.content}\n", encoding="utf-8")
            self.state, self.undoable = ({**self.state[0], entry.name: entry.content}, self.state[1]), None

    @rule()
    def lose_the_index(self):
        for path in self.folder.glob(".flyto/index.sqlite*"):
            path.unlink()

    @invariant()
    def agrees_with_the_model(self):
        assert self.observe() == self.state
        for word in WORDS:
            holders = {name for name, content in self.state[0].items() if content == word}
            assert {match.entry.name for match in self.store.search(word)} == holders
        assert self.store.index_text().count("- [") == len(self.state[0])


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=30, stateful_step_count=30)
