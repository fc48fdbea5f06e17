import os
import subprocess
import sys
import threading

import pytest

from flyto_memory import Add, ConfigError, Entry, ExternalScorer, InMemoryStore, with_observer, with_scorer

# It never flushes. A memory's description is its score, or else the fault to act out.
SCRIPT = """
import json, os, sys, time
open("pids", "a").write(f"{os.getpid()} ")
for line in sys.stdin:
    request = json.loads(line)
    open("requests", "a").write(line)
    what = request["description"]
    if what == "crash": os._exit(3)
    elif what == "hang": time.sleep(600)
    elif what == "late": time.sleep(2.5); print('{"score": 0.99}')
    elif what == "junk": print("debug output"); print('{"score": 0.99}')
    elif what == "bytes": os.write(1, b"\\xff\\xfe\\n")
    elif what == "flood":
        while True: os.write(1, b"x" * 4096)
    elif what == "twice": os.write(1, b'{"score": 0.99}\\n{"score": 0.99}\\n'); time.sleep(0.3)
    else: print('{"score": %s}' % what)
"""
ARGV = [sys.executable, "-S", "-c", SCRIPT]


def entries(*descriptions):
    return [Entry(f"n{number}", description=text) for number, text in enumerate(descriptions)]


def pids():
    with open("pids") as file:
        return [int(pid) for pid in file.read().split()]


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_one_process_serves_every_query_until_close_reaps_it():
    with InMemoryStore(with_scorer(ExternalScorer(ARGV, timeout=30))) as store:
        store.apply(map(Add, entries("0.25", "1", "0")))
        for _ in range(2):
            assert [(match.entry.name, match.score) for match in store.search("库存")] == [("n1", 1), ("n0", 0.25)]
    (pid,) = pids()
    assert sys.platform == "win32" or is_gone(pid)


@pytest.mark.parametrize("fault", ["crash", "hang", "late", "junk", "bytes", "flood", "NaN", '"0.9"', "true", "1e999"])
def test_a_fault_scores_0_and_shifts_no_other_reply(fault):
    with ExternalScorer(ARGV, timeout=2 if fault in ("hang", "late") else 30, deadline=60) as scorer:
        assert scorer.score("q", entries("0.1", fault, "0.3", "0.4")) == [0.1, 0, 0.3, 0.4]
        assert scorer.score("q", entries("0.5")) == [0.5]
    assert sys.platform == "win32" or all(map(is_gone, pids()))


def test_a_second_reply_to_one_request_goes_to_no_other_memory():
    with ExternalScorer(ARGV, timeout=30, deadline=60) as scorer:
        scores = scorer.score("q", entries("twice", "0.2", "0.3"))
    assert scores[1] in (0, 0.2)
    assert scores[2] in (0, 0.3)


def test_a_fault_is_reported_once_and_without_text():
    events = []
    with InMemoryStore(with_scorer(ExternalScorer(ARGV, timeout=30)), with_observer(events.append)) as store:
        store.apply(map(Add, entries("junk", "junk", "0.5")))
        assert len(store.search("walrus")) == 1
    (warning,) = (event for event in events if event.level == "warning")
    assert warning.name == "scorer.failed"
    assert not any(text in repr(warning) for text in ("walrus", "debug output"))


def test_a_process_that_always_fails_is_not_started_for_every_memory():
    with ExternalScorer(ARGV, timeout=30, deadline=60) as scorer:
        assert scorer.score("q", entries(*["crash"] * 100)) == [0] * 100
    assert len(pids()) == 6


def test_a_process_that_never_reads_cannot_block_a_large_request():
    with ExternalScorer([sys.executable, "-S", "-c", "import time; time.sleep(600)"], timeout=0.2) as scorer:
        assert scorer.score("库" * 100_000, entries(*["1"] * 100)) == [0] * 100


def test_a_missing_program_scores_0():
    assert ExternalScorer(["no-such-scorer-program"]).score("q", entries("1")) == [0]


def test_the_request_has_four_fields_and_no_secret():
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    with ExternalScorer(ARGV, timeout=30) as scorer:
        scorer.score("q", [Entry(f"key {token}", description="1", type="user", content="body")])
    with open("requests") as file:
        line = file.read()
    assert token not in line
    assert line.startswith('{"query": "q", "name": "key ')
    assert line.endswith('"description": "1", "type": "user"}\n')


@pytest.mark.parametrize("text", [False, True])
def test_the_launcher_can_be_replaced(text):
    launched = []

    def launcher(argv):
        launched.append(argv)
        command = [sys.executable, "-u", *ARGV[1:]]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=text)

    with ExternalScorer(["remote", "scorer"], launcher=launcher, timeout=30) as scorer:
        assert scorer.score("q", entries("0.5")) == [0.5]
    assert launched == [["remote", "scorer"]]


def test_threads_each_get_their_own_replies():
    results = {}
    with ExternalScorer(ARGV, timeout=30, deadline=60) as scorer:

        def work(score):
            results[score] = scorer.score("q", entries(*[str(score)] * 20))

        threads = [threading.Thread(target=work, args=(number / 4,)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert results == {number / 4: [number / 4] * 20 for number in range(4)}


@pytest.mark.parametrize("arguments", [{"argv": "python x.py"}, {"argv": []}, {"argv": ["x"], "timeout": 0}])
def test_a_wrong_set_up_is_refused_at_once(arguments):
    with pytest.raises(ConfigError):
        ExternalScorer(**arguments)
