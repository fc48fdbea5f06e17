import shutil
from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies as st

from flyto_memory import Add, Entry, FileStore, InMemoryStore, InvalidEntry

NOTES = [
    Entry("Queue order", description="Refunds drain before invoices", content="Reminders go last.", tags=["Rules"]),
    Entry("Staging", description="How to reach it", content="Kubernetes runs src/a.py on port 5433.", type="reference"),
    Entry("Laptop", content="We bought it for the refunds team.", updated=datetime(2024, 3, 4, tzinfo=UTC)),
    Entry("库存同步", description="库存同步失败时重试三次", content="超过三次就通知值班的人。"),
    Entry("日志", description="同步日志保存七天"),
]


@pytest.fixture(scope="module")
def notes():
    with InMemoryStore() as store:
        store.apply(map(Add, NOTES))
        yield store


def names(matches):
    return [match.entry.name for match in matches]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("refund", "Queue order"),
        ("rules", "Queue order"),
        ("fix src/a.py", "Staging"),
        ("March 2024", "Laptop"),
        ("buy", "Laptop"),
        ("库存", "库存同步"),
        ("同步库存失败重试", "库存同步"),
        ("invocies", "Queue order"),
        ("invices", "Queue order"),
        ("drein", "Queue order"),
        ("jubernetes", "Staging"),
        ("\x1b[1;31mport\x1b[0m", "Staging"),
        ("kube", "Staging"),
    ],
)
def test_the_right_memory_comes_first(notes, query, first):
    assert names(notes.search(query))[0] == first


def test_a_word_that_the_store_knows_is_not_respelt():
    with InMemoryStore() as store:
        store.apply([Add(Entry("One", content="trail")), *(Add(Entry(f"N{n}", content="trial")) for n in range(3))])
        assert names(store.search("trail")) == ["One"]


@pytest.mark.parametrize("query", ["what's this?", '"', "NEAR(", "a AND", "*", "x:y", "", " ", "\0", "\ud800", "^-"])
def test_query_syntax_is_only_text(notes, query):
    assert set(names(notes.search(query))) <= {entry.name for entry in NOTES}
    assert notes.find_relevant(query) == []


@given(st.text(st.characters()))
def test_any_text_gives_scores_in_order_from_0_to_1(notes, text):
    scores = [match.score for match in notes.search(text + " refunds")]
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] <= scores[0] <= 1


def test_a_huge_paste_is_searched_by_its_ends(notes):
    assert names(notes.search("lorem ipsum " * 100_000 + "kubernetes")) == ["Staging"]


def test_words_that_stand_together_win():
    with InMemoryStore() as store:
        store.save(Entry("B", content="connection pool red green blue cyan pink"))
        store.save(Entry("A", content="connection red green blue cyan pink pool"))
        assert names(store.search("connection pool")) == ["B", "A"]


def test_filters_and_limits_narrow_the_answer(notes):
    best, weaker = notes.search("refunds")
    assert notes.search("refunds", min_score=(best.score + weaker.score) / 2) == [best]
    assert notes.search("refunds", limit=1) == notes.search("refunds", tag="rules") == [best]
    assert notes.search("refunds", type="reference") == notes.search("refunds", limit=0) == []


@pytest.mark.parametrize("arguments", [{"limit": -1}, {"limit": "3"}, {"min_score": "high"}, {"trace": []}])
def test_a_wrong_argument_is_named(notes, arguments):
    with pytest.raises(InvalidEntry, match=next(iter(arguments))):
        notes.search("refunds", **arguments)


def test_the_excerpt_shows_the_matching_words_even_in_another_form():
    with InMemoryStore() as store:
        store.save(Entry("Long", content="Filler words. " * 100 + "Then we bought a kettle. " + "More filler. " * 100))
        assert "bought a kettle" in store.search("buy")[0].excerpt


def test_the_oldest_of_many_is_found_and_can_be_deleted(folder, store):
    (folder / "oldest.md").write_text("---\nname: Oldest\nupdated: 2001-01-01\n---\nroutine zanzibar\n")
    for number in range(299):
        (folder / f"n{number}.md").write_text(f"routine note {number}\n")
    assert names(store.search("routine zanzibar"))[0] == "Oldest"
    assert len(store.search("routine", limit=400)) == 300
    assert store.delete("Oldest")
    assert store.search("zanzibar") == []


def test_the_next_search_sees_each_edit_by_hand(folder, store):
    assert store.search("walrus") == []
    (folder / "note.md").write_text("walrus\n")
    assert len(store.search("walrus")) == 1
    (folder / "note.md").write_text("penguin colony\n")
    assert (len(store.search("walrus")), len(store.search("penguin"))) == (0, 1)
    (folder / "note.md").unlink()
    assert store.search("penguin") == []


def test_deleting_the_index_changes_no_answer(folder):
    def answers(store):
        queries = ("alpha", "beta gamma", "gamam delta", "alpha beta gamma delta")
        return [(store.search(query, limit=60), store.find_relevant(query)) for query in queries]

    words = ["alpha", "beta", "gamma", "delta", "omega"]
    with FileStore(folder) as store:
        store.apply(Add(Entry(f"N{n}", content=" ".join(words[n % 5 :] * (1 + n % 3)))) for n in reversed(range(90)))
        store.save(Entry("N7", content="gamma delta"))
        store.delete("N11")
        before = answers(store)
    shutil.rmtree(folder / ".flyto")
    with FileStore(folder) as store:
        assert answers(store) == before
    assert all(found for found, _ in before)
