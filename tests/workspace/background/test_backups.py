import contextlib
import os
from pathlib import Path

import pytest

from flyto_memory import ConfigError, Entry, FileStore
from flyto_memory.config.edit import update_config
from flyto_memory.workspace.background import failures, queue
from flyto_memory.workspace.background.backups import Schedule
from flyto_memory.workspace.checks import status_facts
from flyto_memory.workspace.workspace import Workspace
from tests.background import wait_until_idle


def held(schedule, tmp_path):
    """The names of the memories in each backup, oldest first."""
    found = []
    for name in schedule.names():
        with FileStore(tmp_path / os.urandom(4).hex()) as restored:
            restored.restore_backup(Path(schedule.place, name))
            found.append("".join(sorted(entry.name for entry in restored.list())))
    return found


def test_the_worker_writes_a_backup_when_the_folder_is_used(store, folder, tmp_path):
    store.save(Entry("a"))
    update_config("backup", {"every_hours": 24})
    with contextlib.closing(Workspace(str(folder))) as workspace:
        workspace.store.list()
        wait_until_idle(folder)
        assert status_facts(workspace)["backups"]["kept"] == 1
    assert held(Schedule(str(folder), {}), tmp_path) == ["a"] and failures.recent() == []


def test_one_is_asked_for_only_when_due_even_by_a_store_that_stays_open(store, folder, monkeypatch):
    asked = []
    monkeypatch.setattr(queue, "request", lambda *job: asked.append(job))

    def hours_pass(hours):
        for stamp in Path(queue.queue_of(str(folder))).glob("backup-*"):
            os.utime(stamp, (stamp.stat().st_mtime - hours * 3600,) * 2)
        workspace.store.save(Entry(os.urandom(4).hex()))
        return len(asked)

    with contextlib.closing(Workspace(str(folder))) as workspace:
        assert hours_pass(0) == 0
    update_config("backup", {"every_hours": 24})
    with contextlib.closing(Workspace(str(folder))) as workspace:
        # A request that came to nothing is repeated after an hour.
        assert [hours_pass(hours) for hours in (0, 0.5, 1)] == [1, 1, 2]
        Schedule(str(folder), workspace.config["backup"]).run(store)
        assert [hours_pass(hours) for hours in (23, 2)] == [2, 3]


def test_only_the_newest_are_kept_and_no_empty_or_repeated_one_pushes_them_out(store, folder, tmp_path):
    schedule = Schedule(str(folder), {"every_hours": 1, "keep": 2, "folder": str(tmp_path)})
    os.makedirs(schedule.place)
    (mine := Path(schedule.place, "mine.tar.gz")).write_text("Not the schedule's.")
    for name in "abcc":
        store.save(Entry(name))
        schedule.run(store)
    assert held(schedule, tmp_path) == ["ab", "abc"]
    for name in "abc":
        store.archive(name)
    schedule.run(store)
    assert held(schedule, tmp_path) == ["ab", "abc"] and mine.exists()


def test_a_place_that_is_missing_or_inside_the_folder_is_refused(store, folder, tmp_path):
    store.save(Entry("a"))
    for place, problem in ((tmp_path / "unmounted", "is missing"), (folder, "is inside")):
        with pytest.raises(ConfigError, match=problem):
            Schedule(str(folder), {"every_hours": 1, "folder": str(place)}).run(store)
