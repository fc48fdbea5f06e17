from datetime import UTC, datetime

import pytest

from flyto_memory import Entry, FunctionScorer, InMemoryStore, RecentSelector
from flyto_memory.core.events import Reporter
from flyto_memory.recall.engine import Layer, Recall, RecallSettings
from flyto_memory.stores.inner import inner


@pytest.mark.parametrize(
    "settings",
    [
        RecallSettings(),
        RecallSettings(scorer=FunctionScorer(lambda query, entry: 1)),
        RecallSettings(selector=RecentSelector()),
    ],
    ids=["bm25", "scorer", "selector"],
)
def test_the_nearest_live_memory_wins_a_name_and_a_shared_path_hides_none(settings):
    near, far = InMemoryStore(), InMemoryStore()
    for store, names in ((near, ["Both", "C++"]), (far, ["Both", "C#", "Lapsed"])):
        for name in names:
            store.save(Entry(name, description="walrus"))
    near.save(Entry("Lapsed", description="walrus", expires=datetime(2001, 1, 1, tzinfo=UTC)))
    near.save(Entry("Tea time", description="walrus"))
    far.save(Entry("Tea/time", description="walrus"))
    assert near.get("Tea time").path == far.get("Tea/time").path
    layers = [Layer(inner(near).backend, "near"), Layer(inner(far).backend, "far")]
    matches = Recall(layers, settings, lambda: datetime.now(UTC), str, Reporter()).recollect("walrus", limit=9).matches
    assert sorted((match.layer, match.entry.name) for match in matches) == [
        *(("far", "C#"), ("far", "Lapsed"), ("far", "Tea/time")),
        *(("near", "Both"), ("near", "C++"), ("near", "Tea time")),
    ]
    assert not any(match.entry.path.startswith("/") for match in matches)
