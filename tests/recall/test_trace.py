import json
import sys
from datetime import UTC, datetime

import pytest

from flyto_memory import Add, Entry, FileStore, SubstringScorer, with_scorer


@pytest.fixture
def store(store):
    entries = [
        Entry("a", description="Walrus feeding times", content="The walrus eats herring."),
        Entry("b", content="A visitor once saw a walrus, a seal and some gulls from the harbour wall."),
        Entry("c", content="walrus", type="reference"),
        Entry("d", content="walrus", expires=datetime(2001, 1, 1, tzinfo=UTC)),
    ]
    store.apply(map(Add, entries))
    return store


def reasons(call, *arguments, **keywords):
    events = []
    matches = call(*arguments, trace=events.append, **keywords)
    assert [event.data["path"] for event in events if event.data["kept"]] == [match.entry.path for match in matches]
    assert "walrus" not in repr(events).lower()
    return {event.data["path"][0]: event.data["reason"] for event in events}


def test_a_search_gives_each_candidate_a_reason(store):
    expected = {"a": "match", "b": "over_limit", "c": "filtered", "d": "expired"}
    assert reasons(store.search, "walrus", limit=1, type="project") == expected
    assert reasons(store.search, "walrus", min_score=1)["a"] == "low_score"


def test_a_recall_tells_weak_evidence_from_already_shown(store):
    found = reasons(store.find_relevant, "walrus feeding", exclude=["c.md"])
    assert found == {"a": "match", "b": "weak_evidence", "c": "already_shown", "d": "expired"}
    assert reasons(store.find_relevant, "see you next time")["a"] == "small_talk"


def test_the_gate_has_no_say_on_small_talk(store):
    events = []
    store.find_relevant("see you next time", trace=events.append)
    assert {event.data["evidence"] for event in events} == {None}


def test_a_memory_that_the_scorer_gave_0_is_still_explained(store, folder):
    with FileStore(folder, with_scorer(SubstringScorer())) as scored:
        for call in (scored.search, scored.find_relevant):
            assert reasons(call, "walrus eats") == {"a": "match", "b": "zero_score", "c": "zero_score", "d": "expired"}


@pytest.mark.parametrize("limit", [sys.maxsize, 10**30])
def test_a_huge_limit_means_all(store, limit):
    assert len(store.search("walrus", limit=limit)) == 3
    assert store.find_relevant("walrus", limit=limit) == store.find_relevant("walrus")


def test_a_failing_trace_does_not_fail_the_search(store):
    assert store.search("walrus", trace=lambda event: 1 / 0) == store.search("walrus")


def test_explain_prints_the_reasons_and_keeps_json_whole(store, folder, run):
    lines = run("--dir", folder, "recall", "walrus feeding", "--explain").stdout.splitlines()
    assert any(line.startswith("dropped") and "b.md" in line and "too little evidence" in line for line in lines)
    done = run("--dir", folder, "search", "walrus", "-n", 1, "--explain", "--json")
    assert [row["name"] for row in json.loads(done.stdout)] == ["a"]
    assert "d.md, it has expired" in done.stderr
