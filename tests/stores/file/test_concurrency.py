import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from flyto_memory import Add, Entry, FileStore, LockTimeout, RevisionConflict
from flyto_memory.stores.inner import inner

pytestmark = pytest.mark.slow


def test_eight_processes_saving_at_once_lose_nothing(store, folder):
    script = (
        "import sys; from flyto_memory import *; store = FileStore(sys.argv[1])\n"
        "for n in range(10): store.save(Entry(f'note {sys.argv[2]} {n}'))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, folder, str(number)]) for number in range(8)]
    assert [writer.wait(300) for writer in writers] == [0] * 8
    assert len(store.list()) == len(store.history()) == (folder / "MEMORY.md").read_text().count("- [note") == 80


def test_a_reader_sees_whole_versions_and_whole_batches(store, folder):
    def write(number):
        store.apply([Add(Entry(name, content=f"{number} " * 2000), replace=True) for name in "ab"])

    write(0)
    with ThreadPoolExecutor(20) as pool, FileStore(folder) as reader:
        writes = [pool.submit(write, number) for number in range(1, 21)]
        while not all(future.done() for future in writes):
            first, second = reader.list()
            assert first.content == second.content
            assert len(set(store.get("a").content.split())) == 1
        assert [future.result() for future in writes] == [None] * 20


def test_compare_and_swap_loses_no_increment(folder):
    def increment(_):
        with FileStore(folder) as store:
            while True:
                entry = store.get("n")
                try:
                    return store.save(replace(entry, content=str(int(entry.content) + 1)), expect=entry.revision)
                except RevisionConflict:
                    continue

    with FileStore(folder) as store, ThreadPoolExecutor(4) as pool:
        store.save(Entry("n", content="0"))
        list(pool.map(increment, range(12)))
        assert store.get("n").content == "12"


def test_a_held_lock_times_out_writers_and_lets_readers_through(store, folder):
    store.save(Entry("A"))
    held, release = threading.Event(), threading.Event()

    def hold():
        with inner(store).disk.locked():
            held.set()
            release.wait(60)

    with ThreadPoolExecutor(1) as pool, FileStore(folder, lambda s: s._replace(lock_seconds=0.05)) as other:
        pool.submit(hold)
        held.wait(60)
        try:
            assert other.get("A")
            with pytest.raises(LockTimeout, match="retry"):
                other.save(Entry("B"))
        finally:
            release.set()
