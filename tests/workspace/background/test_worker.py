import subprocess
import sys
from pathlib import Path

from flyto_memory.workspace.background import failures, queue
from tests.background import wait_until_idle


def test_many_requests_start_one_worker(folder, monkeypatch):
    started = []
    monkeypatch.setattr(queue, "_spawn", started.append)
    for _ in range(5):
        queue.request(str(folder), "index")
    assert len(started) == len(list(Path(started[0]).glob("*.json"))) == 1


def test_the_worker_does_its_jobs_and_logs_the_one_that_fails(folder):
    (folder / "a.md").write_text("walrus")
    queue.request(str(folder), "no such job")
    queue.request(str(folder), "index")
    wait_until_idle(str(folder))
    assert b"walrus" in (folder / ".flyto" / "index.sqlite").read_bytes()
    assert [failure.where for failure in failures.recent()] == ["background no such job"]


def test_a_stuck_worker_exits_at_its_deadline(tmp_path):
    (tmp_path / "job.json").write_text("{}")
    script = (
        "import pathlib, sys, time; from flyto_memory.workspace.background import worker\n"
        "worker._run = lambda path: time.sleep(600); worker.work(pathlib.Path(sys.argv[1]), 0.1)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], timeout=120).returncode == 1
    assert "deadline" in failures.recent()[0].reason
