import math
from datetime import UTC, datetime

import pytest

from flyto_memory import (
    Add,
    Archive,
    BM25Scorer,
    CompositeScorer,
    ConfigError,
    Entry,
    FileStore,
    FunctionScorer,
    InMemoryStore,
    SubstringScorer,
    TextScorer,
    with_observer,
    with_scorer,
)
from flyto_memory.recall.plugins import scorers

QUEUE = Entry("Queue order", description="Refunds drain first", content="Reminders go LAST of all.")
STAGING = Entry("Staging", description="The staging database", type="reference")


def constant(value, name="constant"):
    return FunctionScorer(lambda query, entry: value, name=name)


def filled(*options, entries=(QUEUE, STAGING)):
    store = InMemoryStore(*options)
    store.apply(map(Add, entries))
    return store


def scored(matches):
    return [(match.entry.name, match.score) for match in matches]


@pytest.mark.parametrize(
    ("query", "score"),
    [("REFUNDS", 0.7), ("queue", 0.3), ("refunds queue", 0.5), ("refund", 0.35), ("in", 0), ("reminders", 0), ("", 0)],
)
def test_text_scorer_weighs_description_name_and_parts_of_words(query, score):
    assert TextScorer().score(query, [QUEUE]) == [pytest.approx(score)]


def test_substring_scorer_reads_the_body_in_any_case():
    assert SubstringScorer().score("go last", [QUEUE, STAGING]) == [1, 0]
    assert SubstringScorer().score(" ", [QUEUE]) == [0]


def test_bm25_scores_loose_entries_and_forgets_those_of_an_earlier_call():
    scorer = BM25Scorer()
    one, none, same = scorer.score("refund", [QUEUE, STAGING, QUEUE])
    assert 0 == none < one == same < 1
    assert scorer.score("staging", [STAGING]) == BM25Scorer().score("staging", [STAGING])
    assert scorer.score("refund", []) == []


def test_bm25_as_a_scorer_is_the_default():
    for query in ("refunds staging", "drain the pasta and serve"):
        plain, explicit = filled(), filled(with_scorer(BM25Scorer()))
        assert scored(plain.search(query)) == scored(explicit.search(query))
        assert scored(plain.find_relevant(query)) == scored(explicit.find_relevant(query))


def test_a_subclass_of_a_built_in_scorer_is_called():
    class Halved(BM25Scorer):
        def score(self, query, entries):
            return [value / 2 for value in super().score(query, entries)]

    assert filled(with_scorer(Halved())).search("refunds")[0].score == filled().search("refunds")[0].score / 2


def test_a_composite_normalises_its_weights_alone_and_in_a_store():
    composite = CompositeScorer([(constant(1, "one"), 30)]).add(constant(0.2), 10).add(constant(1, "idle"), 0)
    store = filled(with_scorer(composite), entries=[QUEUE])
    assert composite.score("q", [QUEUE]) == [pytest.approx(0.8)] == [store.search("q")[0].score]
    assert (composite.remove("one"), composite.remove("one")) == (True, False)
    assert composite.score("q", [QUEUE]) == [pytest.approx(0.2)] == [store.search("q")[0].score]
    assert CompositeScorer().score("q", [QUEUE]) == [0]


@pytest.mark.parametrize(("value", "score"), [(7, 1), (-1, 0), (math.nan, 0), (math.inf, 1)])
def test_scores_are_kept_from_0_to_1(value, score):
    assert constant(value).score("q", [QUEUE]) == [score]


def test_a_scorer_sees_only_live_memories_that_pass_the_filters():
    old = Entry("Old", expires=datetime(2001, 1, 1, tzinfo=UTC))
    store = filled(with_scorer(constant(1)), entries=[QUEUE, STAGING, old, Entry("Shelved")])
    store.apply([Archive("Shelved")])
    assert sorted(scored(store.search("nothing shared"))) == [("Queue order", 1), ("Staging", 1)]
    assert scored(store.search("nothing shared", type="reference")) == [("Staging", 1)]


def test_past_its_count_a_scorer_gets_the_best_candidates(monkeypatch):
    monkeypatch.setattr(scorers, "MOST_SCORED", 3)
    oldest = Entry("Oldest", content="zanzibar", updated=datetime(2001, 1, 1, tzinfo=UTC))
    store = filled(with_scorer(constant(1)), entries=[oldest, *(Entry(f"N{n}") for n in range(9))])
    found = scored(store.search("zanzibar"))
    assert len(found) == 3
    assert ("Oldest", 1) in found


def test_a_score_at_the_threshold_passes_the_gate():
    assert filled(with_scorer(constant(1))).find_relevant("ok, thanks") == []
    assert filled(with_scorer(constant(0.4))).find_relevant("unrelated words") == []
    assert len(filled(with_scorer(constant(0.4), threshold=0.4)).find_relevant("unrelated words")) == 2
    assert scored(filled(with_scorer(constant(0.4))).find_relevant("refunds")) == [("Queue order", 0.4)]


def test_in_a_composite_shared_words_alone_do_not_skip_the_gate():
    def mixed(value):
        return filled(with_scorer(CompositeScorer([(BM25Scorer(), 9), (constant(value), 1)]), threshold=0.05))

    prompt = "what is a plumber's fee to unblock a kitchen drain?"
    assert mixed(0).search(prompt)[0].score > 0.05
    assert mixed(0).find_relevant(prompt) == []
    assert mixed(1).find_relevant(prompt)[0].entry.name == "Queue order"


class Short:
    name = "short"

    def score(self, query, entries):
        return [1.0]


def leaky(query, entry):
    raise RuntimeError(query + entry.description)


@pytest.mark.parametrize("scorer", [FunctionScorer(leaky), Short(), constant(None)])
def test_a_failing_scorer_is_reported_and_the_rest_decide(scorer):
    events = []
    assert scored(filled(with_scorer(scorer), with_observer(events.append)).search("refunds")) == scored(
        filled().search("refunds")
    )
    (warning,) = (event for event in events if event.level == "warning")
    assert (warning.name, warning.data["scorer"]) == ("scorer.failed", scorer.name)
    assert "refunds" not in repr(warning).lower()
    assert filled(with_scorer(CompositeScorer([(scorer, 1), (constant(0.6), 1)]))).search("q")[0].score == 0.6


@pytest.mark.parametrize(
    "build",
    [
        lambda: with_scorer(leaky),
        lambda: with_scorer(TextScorer),
        lambda: with_scorer(TextScorer(), threshold=2),
        lambda: CompositeScorer([TextScorer()]),
        lambda: CompositeScorer().add(TextScorer(), -1),
        lambda: CompositeScorer().add(TextScorer(), math.nan),
        lambda: FunctionScorer("text"),
    ],
)
def test_a_wrong_set_up_is_refused_at_once(build):
    with pytest.raises(ConfigError):
        build()


def test_a_scorer_sees_each_edit_and_removal(folder):
    with FileStore(folder, with_scorer(SubstringScorer())) as store:
        (folder / "note.md").write_text("walrus")
        assert len(store.search("walrus")) == 1
        (folder / "note.md").write_text("penguins")
        assert (store.search("walrus"), store.search("penguins")[0].entry.content) == ([], "penguins")
        (folder / "note.md").unlink()
        assert store.search("penguins") == []
