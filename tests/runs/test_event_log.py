import errno
import json
import os
import stat
import subprocess
import sys

import pytest

from flyto_memory import EventLog, InvalidEntry, StorageError, UnsafePath

APPEND = """
import sys
from flyto_memory import EventLog
for number in range(20):
    EventLog(sys.argv[1]).append({"writer": sys.argv[2], "number": number, "text": "x" * 9000})
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.jsonl"


def test_each_event_is_one_json_line_in_a_private_file(tmp_path):
    path, events = tmp_path / "new" / "log.jsonl", [{"text": "a\nb\u2028库存"}, {}, {"n": [1, None]}]
    log = EventLog(path)
    assert log.read() == []
    for event in events:
        log.append(event)
    assert log.read() == list(log) == [json.loads(line) for line in path.read_text().splitlines()] == events
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_an_existing_file_becomes_private(path):
    path.touch(0o644)
    EventLog(path).append({})
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_each_append_is_synced_before_it_returns(path, monkeypatch):
    log, synced, fsync = EventLog(path), [], os.fsync
    log.append({"n": 0})
    monkeypatch.setattr(os, "fsync", lambda descriptor: (synced.append(len(log.read())), fsync(descriptor)))
    log.append({"n": 1})
    log.append({"n": 2})
    assert synced == [2, 3]


def test_an_event_that_is_not_json_leaves_the_file_alone(path):
    circle = {}
    circle["self"] = circle
    for before in (None, b'{"n":1}\n{"torn'):
        if before:
            path.write_bytes(before)
        for event in ({"ok": 1, "bad": object()}, {"n": float("inf")}, {1: 2}, circle, "text", [1]):
            with pytest.raises(InvalidEntry, match="nothing was written"):
                EventLog(path).append(event)
        assert (path.read_bytes() if path.exists() else None) == before


@pytest.mark.parametrize("whole", [b"", b'{"n":1}\n'])
@pytest.mark.parametrize("torn", [b"{", b"{}\0", b'{"n":"\xe5\xba', b"\0" * 5000, b'{"n":"' + b"x" * 9000], ids=len)
def test_a_torn_last_line_is_ignored_and_then_replaced(path, whole, torn):
    path.write_bytes(whole + torn)
    assert EventLog(path).read() == ([{"n": 1}] if whole else [])
    assert path.read_bytes() == whole + torn
    EventLog(path).append({"n": 2})
    assert path.read_bytes() == whole + b'{"n":2}\n'


def test_a_log_saved_by_an_editor_keeps_every_event(path):
    path.write_bytes(b'\xef\xbb\xbf{"n":1}\r\n\r\n{"n":2}')
    log = EventLog(path)
    assert log.read() == [{"n": 1}, {"n": 2}]
    log.append({"n": 3})
    assert log.read() == [{"n": 1}, {"n": 2}, {"n": 3}]


@pytest.mark.parametrize("tail", [b"a note", b'{"n":8}\r{"n":9}\r'])
def test_a_last_line_that_no_crash_left_is_kept_and_reported(path, tail):
    path.write_bytes(b'{"n":1}\n' + tail)
    log = EventLog(path)
    log.append({"n": 2})
    assert tail in path.read_bytes()
    with pytest.raises(StorageError, match="line 2 of"):
        log.read()
    assert log.read(skip_damaged=True) == [{"n": 1}, {"n": 2}]


def test_a_failed_append_is_taken_back(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    EventLog(path).append({"n": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match="No space"):
        EventLog(path).append({"n": 2})
    assert path.read_bytes() == b'{"n":1}\n'


def test_processes_interleave_whole_lines(path):
    processes = [subprocess.Popen([sys.executable, "-c", APPEND, path, writer]) for writer in "abcd"]
    assert [process.wait(120) for process in processes] == [0] * 4
    for writer in "abcd":
        assert [event["number"] for event in EventLog(path) if event["writer"] == writer] == list(range(20))


@pytest.mark.parametrize("wrong", ["", ".", "log.md"])
def test_a_path_that_cannot_be_a_log_is_refused(wrong):
    with pytest.raises(UnsafePath):
        EventLog(wrong)


def test_a_path_that_is_not_one_is_refused():
    with pytest.raises(UnsafePath, match="None is not a regular file"):
        EventLog(None)
