"""These use the real model, which the first run downloads."""

import sys

import pytest

from flyto_memory import Add, ConfigError, EmbeddingScorer, Entry, FileStore, InMemoryStore, with_observer, with_scorer
from flyto_memory.recall.plugins.embedder import Embedder
from flyto_memory.stores.inner import inner

NOTES = [
    Entry("Refunds", description="Refunds are paid within five days"),
    Entry("Staging", description="The staging database listens on port 5433"),
    Entry("Pets", description="The office dog is afraid of thunder"),
    Entry("库存同步", description="库存同步失败时重试三次"),
    Entry("日志", description="同步日志保存七天"),
]


@pytest.fixture
def store(folder):
    with FileStore(folder, with_scorer(EmbeddingScorer())) as store:
        store.apply(map(Add, NOTES))
        yield store


@pytest.fixture
def embedded(store, monkeypatch):
    """The texts embedded after a first search."""
    store.search("anything")
    texts, vectors = [], Embedder.vectors
    monkeypatch.setattr(Embedder, "vectors", lambda self, batch: texts.extend(batch) or vectors(self, batch))
    return texts


def names(matches):
    return [match.entry.name for match in matches]


def test_a_memory_with_no_shared_word_is_found_and_passes_the_gate(store, folder):
    prompt = "our puppy gets scared during storms"
    assert FileStore(folder).search(prompt) == []
    assert names(store.search(prompt))[0] == "Pets"
    assert names(store.find_relevant(prompt)) == ["Pets"]


def test_a_cue_brings_a_memory_for_other_words_of_the_same_meaning(store):
    entry = Entry("Freeze", description="Nothing merges on Fridays")
    prompt = "release the new version to customers"
    store.save(entry)
    before = {match.entry.name: match.score for match in store.search(prompt)}
    store.save(Entry("Freeze", recall_when=["ship an update for clients", "weekend"]))
    best = store.search(prompt)[0]
    assert best.entry.name == "Freeze"
    assert best.score > before.get("Freeze", 0)


@pytest.mark.parametrize("prompt", ["how do I center a div?", "ok, thanks", "", "\ud800"])
def test_the_gate_still_keeps_silent(store, prompt):
    assert store.find_relevant(prompt) == []


def test_an_english_model_leaves_chinese_to_the_words(store, folder):
    assert store.search("同步库存失败") == FileStore(folder).search("同步库存失败")
    assert "日志" not in names(store.search("money back"))


def test_vectors_outlive_the_store_and_follow_revisions(store, folder, embedded):
    store.save(Entry("Pets", description="The office cat sleeps all day"))
    with FileStore(folder, with_scorer(EmbeddingScorer())) as again:
        assert names(again.search("kitten"))[0] == "Pets"
    assert embedded == ["Pets. The office cat sleeps all day"]


def test_a_deleted_memory_leaves_no_vector(store, folder):
    def state():
        return b"".join(path.read_bytes() for path in (folder / ".flyto").rglob("*") if path.is_file())

    store.search("dog")
    query = "SELECT data FROM vectors JOIN docs USING (id) WHERE name = 'Pets'"
    (vector,) = inner(store).backend.query(lambda index: index.db.execute(query).fetchone())
    assert vector[:64] in state()
    store.delete("Pets")
    assert vector[:64] not in state()


def test_it_scores_loose_entries_too():
    refunds, staging, pets = EmbeddingScorer().score("getting my money back", NOTES[:3])
    assert 1 > refunds > max(staging, pets) >= 0


def test_a_model_that_cannot_be_loaded_gives_a_warning_and_bm25(tmp_path):
    events = []
    with InMemoryStore(with_scorer(EmbeddingScorer(tmp_path / "missing")), with_observer(events.append)) as store:
        store.apply(map(Add, NOTES))
        assert names(store.search("refunds")) == ["Refunds"]
    assert any("cannot load the model" in event.data["reason"] for event in events if event.name == "scorer.failed")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(ConfigError, match=r"pip install.*semantic"):
        EmbeddingScorer()
