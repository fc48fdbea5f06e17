"""Speed and memory on generated folders, each figure beside a baseline from the same run.

python benchmarks/speed.py [--sizes 1000 10000 100000] [--chinese 10000] [--keep DIR]
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from synthetic import WORDS_IN_A_MEMORY, Language

import flyto_memory
from flyto_memory import Entry, FileStore, with_watcher
from flyto_memory.workspace.background import queue

FLOOR = """
import json, sqlite3, dataclasses, pathlib, typing, tomllib, os, sys
for entry in os.scandir(sys.argv[1]): entry.stat()
"""
STOCK_INDEX = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[2])
db.execute("CREATE VIRTUAL TABLE notes USING fts5 (text, tokenize=porter)")
files = (entry.path for entry in os.scandir(sys.argv[1]) if entry.name.endswith(".md"))
db.executemany("INSERT INTO notes VALUES (?)", ((open(path, encoding="utf-8").read(),) for path in files))
db.commit()
"""
OUR_INDEX = "import sys, flyto_memory; flyto_memory.FileStore(sys.argv[1]).search('x')"
KILLED_INDEX = """
import os, signal, sys, flyto_memory
def die_halfway(event):
    if event.name == "index.progress" and 2.1 * event.data["done"] >= event.data["total"]:
        os.kill(os.getpid(), signal.SIGKILL)
flyto_memory.FileStore(sys.argv[1], flyto_memory.with_observer(die_halfway)).search("x")
"""
# A child's peak starts from its parent's size, so memory is measured from a parent that holds nothing.
PEAK = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=sys.stderr)
"""
COMMAND = str(Path(sys.executable).with_name("flyto-memory"))


class Run(NamedTuple):
    seconds: float
    output: str
    errors: str


def run(*command: object, stdin: str = "") -> Run:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, check=True)
    return Run(time.perf_counter() - started, done.stdout, done.stderr)


def peak(result: Run) -> float:
    return float(result.errors.split()[-1])


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def report(label: str, ours: float, baseline: float, target: float | None) -> None:
    ratio = ours / baseline
    verdict = "" if target is None else f"  target {target:g}: {'met' if ratio <= target else 'MISSED'}"
    print(
        f"  {label:34}{ours * 1000:10.1f} ms  baseline {baseline * 1000:9.1f} ms  ratio {ratio:5.2f}{verdict}",
        flush=True,
    )


def report_memory(label: str, megabytes: float, target: int) -> None:
    print(f"  {label:34}{megabytes:10.1f} MB  target {target}: {'met' if megabytes < target else 'MISSED'}", flush=True)


def first_index(folder: Path, size: int, stock: Path) -> None:
    # Read once, so that neither side pays for a cold disk.
    for path in folder.glob("*.md"):
        path.read_bytes()
    ours, theirs = [], []
    for _ in range(1 if size > 20_000 else 3):
        shutil.rmtree(folder / ".flyto", ignore_errors=True)
        stock.unlink(missing_ok=True)
        theirs.append(run(sys.executable, "-c", STOCK_INDEX, folder, stock).seconds)
        ours.append(run(sys.executable, "-S", "-c", PEAK, sys.executable, "-c", OUR_INDEX, folder))
    whole = statistics.median(result.seconds for result in ours)
    report("first index / stock FTS5", whole, statistics.median(theirs), 5 if size >= 10_000 else None)
    report_memory("first index, peak memory", max(map(peak, ours)), 300)
    if size >= 10_000:
        shutil.rmtree(folder / ".flyto")
        subprocess.run([sys.executable, "-c", KILLED_INDEX, folder], check=False)
        report("rest after a kill halfway / whole", run(sys.executable, "-c", OUR_INDEX, folder).seconds, whole, None)


def hook_event(prompt: str) -> str:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": os.urandom(4).hex(), "cwd": ".", "prompt": prompt}
    return json.dumps(event)


def new_process(folder: Path, size: int, prompts: Sequence[str]) -> None:
    """As an agent runs it: in a project that is linked to the folder, with no --dir."""
    run(COMMAND, "link", folder)
    hook = (COMMAND, "hook", "claude-code")
    run(COMMAND, "search", "x")
    floor, hooks, recalls = [], [], []
    for prompt in prompts:
        floor.append(run(sys.executable, "-c", FLOOR, folder).seconds)
        hooks.append(run(*hook, stdin=hook_event(prompt)))
        wait_for_worker(folder)
        recalls.append(run(COMMAND, "recall", prompt).seconds)
    baseline, large = statistics.median(floor), size > 20_000
    answered = sum("<memory-context>" in result.output for result in hooks)
    seconds = statistics.median(result.seconds for result in hooks)
    report(f"hook / floor ({answered} of {len(hooks)} inject)", seconds, baseline, 0.35 if large else 1.5)
    sizes = [peak(run(sys.executable, "-S", "-c", PEAK, *hook, stdin=hook_event(prompt))) for prompt in prompts[:3]]
    report_memory("hook, peak memory", max(sizes), 80 if large else 40)
    report("recall command / floor", statistics.median(recalls), baseline, 2.2 if size <= 1000 else None)
    after_save = []
    for prompt in prompts[:5]:
        wait_for_worker(folder)
        run(COMMAND, "save", os.urandom(4).hex(), prompt)
        after_save.append(run(*hook, stdin=hook_event(prompt)).seconds)
    report("first hook after a save / floor", statistics.median(after_save), baseline, None)
    wait_for_worker(folder)


def wait_for_worker(folder: Path) -> None:
    jobs = Path(queue.queue_of(str(folder)))
    while (jobs / queue.CLAIM).exists() or any(jobs.glob("*.json")):
        time.sleep(0.1)


def warm_search(folder: Path, size: int, stock: Path, prompts: Sequence[str], comparable: bool) -> None:
    db = sqlite3.connect(stock)

    def search_stock(prompt: str) -> object:
        match = " OR ".join(f'"{word}"' for word in prompt.split())
        return db.execute("SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10", [match]).fetchall()

    with FileStore(folder, with_watcher()) as store:
        store.search(prompts[0])
        pairs = [(timed(partial(store.search, text)), timed(partial(search_stock, text))) for text in prompts]
    db.close()
    ours, theirs = (statistics.quantiles(times, n=20)[-1] for times in zip(*pairs, strict=True))
    report("warm search p95 / stock FTS5", ours, theirs, 0.25 if size >= 10_000 and comparable else None)


def durable_save(folder: Path, smallest: Path, size: int, language: Language) -> None:
    with FileStore(folder) as big, FileStore(smallest) as small:
        pairs = []
        for _ in range(31):
            entry = Entry(os.urandom(4).hex(), description=language.text(10), content=language.text(WORDS_IN_A_MEMORY))
            pairs.append((timed(partial(big.save, entry)), timed(partial(small.save, entry))))
    ours, theirs = (statistics.median(times[1:]) for times in zip(*pairs, strict=True))
    report("durable save / the same at 1,000", ours, theirs, 2 if size >= 100_000 else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000, 100_000])
    parser.add_argument("--chinese", type=int, nargs="*", default=[10_000])
    parser.add_argument("--keep", type=Path, help="generate the folders here, and reuse them next time")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(flyto_memory.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.keep or Path(scratch)).resolve()
        os.environ.update(HOME=scratch, FLYTO_HOME=f"{scratch}/home")
        os.environ.pop("FLYTO_MEMORY_DIR", None)
        os.chdir(scratch)

        def folder_of(size: int, chinese: bool) -> Path:
            folder = root / f"{'zh' if chinese else 'en'}-{size}"
            if not folder.exists():
                Language(chinese).write_folder(folder, size)
            return folder

        for size, chinese in [*((n, False) for n in arguments.sizes), *((n, True) for n in arguments.chinese)]:
            print(f"{size:,} {'Chinese' if chinese else 'English'} memories", flush=True)
            folder, language, stock = folder_of(size, chinese), Language(chinese), Path(scratch, "stock.sqlite")
            prompts = language.prompts(folder, 200)
            first_index(folder, size, stock)
            new_process(folder, size, prompts[: 31 if size > 20_000 else 101])
            # Stock FTS5 takes a run of Chinese for one word, so it finds next to nothing, and quickly.
            warm_search(folder, size, stock, prompts, comparable=not chinese)
            if size > 1000:
                durable_save(folder, folder_of(1000, False), size, language)


if __name__ == "__main__":
    main()
