import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flyto_memory import CheckpointStore, FileStore, InvalidEntry, RevisionConflict, StorageError

COUNT = """
import sys
from flyto_memory import CheckpointStore, RevisionConflict
store, done = CheckpointStore(sys.argv[1]), 0
while done < 15:
    last = store.load("run")
    try:
        store.save("run", (last.state or 0) + 1, expect=last.revision)
        done += 1
    except RevisionConflict:
        pass
"""


@pytest.fixture(params=["disk", "memory"])
def checkpoints(request, tmp_path):
    return CheckpointStore(tmp_path / "runs") if request.param == "disk" else CheckpointStore.in_memory()


def test_an_absent_run_is_revision_zero(checkpoints, tmp_path):
    absent = checkpoints.load("run")
    assert (absent.revision, absent.state, checkpoints.runs()) == (0, None, [])
    assert list(tmp_path.iterdir()) == []


def test_a_stale_save_raises_and_changes_nothing(checkpoints):
    first = checkpoints.save("run", {"step": 1}, expect=0)
    for stale in (0, 2):
        with pytest.raises(RevisionConflict, match="at revision 1"):
            checkpoints.save("run", {"step": 9}, expect=stale)
    assert checkpoints.load("run") == first
    assert checkpoints.save("run", {"step": 2}, expect=first.revision).revision == 2


def test_a_stored_state_is_nobody_elses_object(checkpoints):
    state = {"done": ["库存\u2028\ud800"]}
    checkpoints.save("run", state, expect=0).state["done"].clear()
    state["done"].clear()
    checkpoints.load("run").state["done"].clear()
    assert checkpoints.load("run").state == {"done": ["库存\u2028\ud800"]}


@pytest.mark.parametrize("state", [object(), {1: "a"}, [float("nan")], b"bytes", {"a": {1}}])
def test_a_state_that_is_not_json_is_refused(checkpoints, state):
    first = checkpoints.save("run", "kept", expect=0)
    with pytest.raises(InvalidEntry, match="JSON"):
        checkpoints.save("run", state, expect=1)
    assert checkpoints.load("run") == first


@pytest.mark.parametrize(("run", "expect"), [("", 0), (7, 0), ("r" * 1001, 0), ("r", None), ("r", -1), ("r", False)])
def test_a_bad_id_or_revision_is_refused(checkpoints, run, expect):
    with pytest.raises(InvalidEntry):
        checkpoints.save(run, {}, expect=expect)


def test_ids_that_look_alike_stay_apart(checkpoints, tmp_path):
    runs = ["a/b", "a-b", "A-B", "../up", "東京", "大阪", "con", "x" * 999, "x" * 1000]
    for run in runs:
        checkpoints.save(run, run, expect=0)
    assert [checkpoints.load(run).state for run in runs] == runs
    assert checkpoints.runs() == sorted(runs)
    assert set(os.listdir(tmp_path)) <= {"runs"}


def test_delete_returns_a_run_to_zero(checkpoints):
    checkpoints.save("run", 1, expect=0)
    with pytest.raises(RevisionConflict):
        checkpoints.delete("run", expect=2)
    assert [checkpoints.delete("run", expect=1), checkpoints.delete("run")] == [True, False]
    assert checkpoints.load("run").revision == 0


def test_one_of_many_threads_wins(checkpoints):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(checkpoints.save, "run", number, expect=0) for number in range(8)]
    assert [attempt.result() for attempt in attempts if not attempt.exception()] == [checkpoints.load("run")]


def test_processes_lose_no_increment(tmp_path):
    processes = [subprocess.Popen([sys.executable, "-c", COUNT, tmp_path]) for _ in range(4)]
    assert [process.wait(120) for process in processes] == [0] * 4
    last = CheckpointStore(tmp_path).load("run")
    assert (last.revision, last.state) == (60, 60)


@pytest.mark.parametrize("damage", [b"", b'{"version":1,"run":"run"', b"[]", b'{"version":1,"run":"b","revision":1}'])
def test_a_damaged_file_is_an_error_and_is_not_overwritten(tmp_path, damage):
    checkpoints = CheckpointStore(tmp_path)
    checkpoints.save("run", 1, expect=0)
    [file] = tmp_path.glob("*.json")
    file.write_bytes(damage)
    with pytest.raises(StorageError, match="damaged"):
        checkpoints.save("run", 2, expect=0)
    assert file.read_bytes() == damage
    assert checkpoints.delete("run")


def test_a_newer_format_is_left_alone(tmp_path):
    CheckpointStore(tmp_path).save("run", 1, expect=0)
    [file] = tmp_path.glob("*.json")
    file.write_text(json.dumps({**json.loads(file.read_text()), "version": 2}))
    with pytest.raises(StorageError, match="newer"):
        CheckpointStore(tmp_path).save("run", 2, expect=1)


def test_checkpoints_are_private_and_never_recalled(folder):
    CheckpointStore(folder / "runs").save("notes.md", "refunds", expect=0)
    assert [stat.S_IMODE(file.stat().st_mode) for file in folder.glob("runs/*.json")] == [0o600]
    with FileStore(folder) as store:
        assert (store.list(), store.search("refunds")) == ([], [])
