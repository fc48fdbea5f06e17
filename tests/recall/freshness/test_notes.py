import math
from datetime import UTC, datetime, timedelta

import pytest

from flyto_memory import ConfigError, Entry, FileStore, with_clock, with_freshness

NOW = datetime(2030, 6, 1, tzinfo=UTC)


@pytest.fixture
def aged(folder):
    def aged(age, type="project", **settings):
        with FileStore(folder, with_freshness(**settings), with_clock(lambda: NOW)) as store:
            store.save(Entry("Queue order", description="Refunds go first", type=type, updated=NOW - age))
            return store.search("refunds")[0].notes, store.index_text()

    return aged


@pytest.mark.parametrize(
    ("age", "words"),
    [
        (timedelta(hours=-5), "0 minutes"),
        (timedelta(seconds=61), "1 minute"),
        (timedelta(minutes=119), "119 minutes"),
        (timedelta(hours=2), "2 hours"),
        (timedelta(hours=47, minutes=59), "47 hours"),
        (timedelta(hours=48), "2 days"),
        (timedelta(days=400), "400 days"),
    ],
)
def test_a_threshold_of_zero_notes_every_age(aged, age, words):
    (note,), _ = aged(age, hours=0)
    assert f" {words} old" in note
    assert "observation" in note
    assert "check" in note


def test_a_memory_under_a_day_old_gets_no_note(aged):
    notes, index = aged(timedelta(hours=23, minutes=59))
    assert notes == ()
    assert "last updated" not in index


@pytest.mark.parametrize(("hours", "words"), [(24, "1 day"), (90 * 24, "90 days")])
def test_the_index_for_a_model_has_ages_and_the_file_has_none(aged, folder, hours, words):
    assert f"Refunds go first _(last updated {words} ago)_\n" in aged(timedelta(hours=hours))[1]
    assert "last updated" not in (folder / "MEMORY.md").read_text()


@pytest.mark.parametrize(("type", "count"), [("user", 0), ("reference", 1), ("project", 0)])
def test_a_type_can_have_its_own_threshold(aged, type, count):
    notes, index = aged(timedelta(days=3), type, hours=100, hours_by_type={"User": math.inf, "reference": 1})
    assert len(notes) == index.count("last updated") == count


def test_a_note_can_come_as_a_system_reminder(aged):
    (note,), _ = aged(timedelta(days=3), reminder=True)
    assert note.startswith("<system-reminder>This memory is 3 days old.")
    assert note.endswith("</system-reminder>")


def test_the_library_has_no_notes_unless_asked(store):
    store.save(Entry("Queue order", description="Refunds go first", updated=datetime(2020, 1, 1)))
    assert store.search("refunds")[0].notes == ()


@pytest.mark.parametrize("settings", [{"hours": -1}, {"hours": "24"}, {"hours_by_type": {"user": math.nan}}])
def test_a_bad_threshold_is_refused(settings):
    with pytest.raises(ConfigError, match="hours"):
        with_freshness(**settings)
