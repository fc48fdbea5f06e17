"""Writers, readers, hand edits, sync and tidy at once, with kills, a full disk and a damaged index. Linux only.

python benchmarks/soak.py [--seconds 120] [--seed 1]

Exits with 1 if an acknowledged write is lost, half a batch is seen, or a process or a descriptor leaks.
"""

from __future__ import annotations

import argparse
import contextlib
import errno
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from flyto_memory import (
    Add,
    Entry,
    FileStore,
    FlytoMemoryError,
    GitSyncAdapter,
    PullPolicy,
    SyncConfig,
    tidy,
    with_sync,
    with_watcher,
)

# Each is "job machine". Every file has one writer, so nothing may ever conflict.
WORKERS = ("write a", "write a", "write b", "read a", "watch a", "read b", "edit a", "sync a", "sync b", "tidy a")
PAIRS = 5
MARK = "FLYTO_SOAK"


def open_store(root: Path, job: str, machine: str) -> FileStore:
    os.environ["FLYTO_HOME"] = str(root / f"home-{machine}")
    if job == "sync":
        adapter = GitSyncAdapter(root / "remote.git", deadline=120)
        return FileStore(root / machine, with_sync(adapter, SyncConfig(pull=PullPolicy.NEVER)))
    return FileStore(root / machine, with_watcher()) if job == "watch" else FileStore(root / machine)


def log(root: Path, name: str, line: str) -> None:
    with open(root / f"{name}.log", "a") as file:
        file.write(line + "\n")


def lines(root: Path, name: str) -> list[str]:
    path = root / f"{name}.log"
    return path.read_text().splitlines() if path.exists() else []


def fill_disk_now_and_then(root: Path, chance: random.Random) -> None:
    def failing(real: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            if chance.random() < 0.004:
                log(root, "faults", "full disk")
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments)

        return call

    os.write, os.fsync = failing(os.write), failing(os.fsync)


def write(root: Path, store: FileStore, who: int, chance: random.Random) -> None:
    """Both halves of a pair get one number, which is higher than any before it."""
    pair, number = f"{who}x{chance.randrange(PAIRS)}", time.time_ns()
    batch = [Add(Entry(f"pair {pair} {half}", content=f"{number} pair{pair}"), replace=True) for half in "lr"]
    if chance.random() < 0.3:
        batch.append(Add(Entry(f"kept {number}", content=str(number))))
    if chance.random() < 0.1:
        batch.append(Add(Entry(f"expired {number}", content=str(number), expires=datetime.now(UTC))))
    for entry in store.apply(batch).entries:
        log(root, "acknowledged", f"{entry.path} {number}")


def read(root: Path, store: FileStore, who: int, chance: random.Random) -> None:
    pair = f"{chance.randrange(3)}x{chance.randrange(PAIRS)}"
    for entries in (store.list(), [match.entry for match in store.search(f"pair{pair}")]):
        halves = [entry.content for entry in entries if entry.name.startswith(f"pair {pair} ")]
        if halves and (len(halves) != 2 or halves[0] != halves[1]):
            log(root, "violations", f"half a batch in {store.dir.name}: {halves}")
    log(root, "reads", "1")


def edit(root: Path, store: FileStore, who: int, chance: random.Random) -> None:
    """As an editor saves: a new file, renamed over the old one, with no lock."""
    path, number = f"hand-{chance.randrange(PAIRS)}.md", time.time_ns()
    (store.dir / "draft.tmp").write_text(f"{number} typed by hand\n")
    os.replace(store.dir / "draft.tmp", store.dir / path)
    log(root, "acknowledged", f"{path} {number}")
    time.sleep(0.3)


def sync(root: Path, store: FileStore, who: int, chance: random.Random) -> None:
    for path in store.sync().conflicts:
        log(root, "violations", f"{path} has one writer, and conflicted")
    log(root, "syncs", "1")


def clean_up(root: Path, store: FileStore, who: int, chance: random.Random) -> None:
    tidy(store).apply()
    time.sleep(1)


JOBS = {"write": write, "read": read, "watch": read, "edit": edit, "sync": sync, "tidy": clean_up}


def work(root: Path, who: int, seed: int, until: float) -> None:
    job, machine = WORKERS[who].split()
    chance, store = random.Random(seed), open_store(root, job, machine)
    if job in ("write", "sync", "tidy"):
        fill_disk_now_and_then(root, chance)
    while time.time() < until:
        try:
            JOBS[job](root, store, who, chance)
        except FlytoMemoryError as error:
            log(root, "violations" if job in ("read", "watch") else "refusals", f"{job}: {type(error).__name__}")
        time.sleep(0.05)
    store.close()
    targets = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
    for target in targets:
        if str(root) in target or "inotify" in target:
            log(root, "violations", f"{job} leaked a descriptor: {target}")


def damage_index(folder: Path, chance: random.Random) -> str:
    path = folder / ".flyto" / "index.sqlite"
    with contextlib.suppress(FileNotFoundError):
        if chance.random() < 0.3:
            path.unlink()
            return "index removed"
        with open(path, "r+b") as file:
            file.seek(4096 * chance.randrange(max(path.stat().st_size // 4096, 1)))
            file.write(chance.randbytes(4096))
    return "index damaged"


def stragglers(root: Path) -> list[str]:
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"{MARK}={root}".encode() in path.read_bytes():
                found.append(f"a leaked process: {path.with_name('cmdline').read_bytes()[:100]!r}")
    return found


def losses(root: Path) -> list[str]:
    """Once both machines have synced, each must hold every acknowledged number, or a later one."""
    for machine in "abab":
        with open_store(root, "sync", machine) as store:
            store.sync()
    lost = []
    for machine in "ab":
        with open_store(root, "read", machine) as store:
            entries = [*store.list(include_expired=True), *store.list(archived=True)]
        held = {entry.path.removeprefix(".archive/"): int(entry.content.split()[0]) for entry in entries if entry.path}
        for path, number in map(str.split, lines(root, "acknowledged")):
            if held.get(path, 0) < int(number):
                lost.append(f"{path} lost an acknowledged write on {machine}")
    return lost


def soak(root: Path, seconds: float, seed: int) -> list[str]:
    chance, until, seeds = random.Random(seed), time.time() + seconds, itertools.count(seed * 10**6)
    os.environ["HOME"] = str(root)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", root / "remote.git"], check=True)
    for machine in "ab":
        (root / machine).mkdir()

    def start(who: int) -> subprocess.Popen[bytes]:
        arguments = [__file__, "--work", root, who, next(seeds), until]
        return subprocess.Popen([sys.executable, *map(str, arguments)], env={**os.environ, MARK: str(root)})

    workers = [start(who) for who in range(len(WORKERS))]
    crashes = []
    while time.time() < until - 2:
        time.sleep(chance.uniform(0.2, 1.2))
        if chance.random() < 0.2:
            log(root, "faults", damage_index(root / chance.choice("ab"), chance))
            continue
        who = chance.choice([who for who, job in enumerate(WORKERS) if not job.startswith(("read", "watch"))])
        workers[who].kill()
        if workers[who].wait() > 0:
            crashes.append(f"{WORKERS[who]} crashed")
        workers[who] = start(who)
        log(root, "faults", "kill -9")
    crashes += [f"{job} crashed" for job, worker in zip(WORKERS, workers, strict=True) if worker.wait(300)]
    lost = losses(root)
    for name in ("acknowledged", "reads", "syncs"):
        print(f"{name}: {len(lines(root, name)):,}")
        if not lines(root, name):
            crashes.append(f"the run had no {name}, so it shows nothing")
    for name in ("faults", "refusals"):
        print(f"{name}: {dict(Counter(lines(root, name)))}")
    return [*crashes, *lines(root, "violations"), *lost, *stragglers(root)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        root, who, seed, until = arguments.work
        work(Path(root), int(who), int(seed), float(until))
        return
    with tempfile.TemporaryDirectory() as root:
        violations = soak(Path(root).resolve(), arguments.seconds, arguments.seed)
    print(f"violations: {len(violations)}", *dict.fromkeys(violations), sep="\n  ")
    sys.exit(bool(violations))


if __name__ == "__main__":
    main()
