"""Times a sync against plain git on the same files, taking turns: python benchmarks/sync_speed.py [SIZE ...]

The baseline is `git add -A; git commit; git pull; git push`. Ours opens a new store each time, so nothing is cached
in memory, and leaves out only the start-up of Python. Both push to a bare repository on the same disk.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flyto_memory import FileStore, GitSyncAdapter, with_sync

TARGET = 1.5
PLAIN = (["add", "-A"], ["commit", "-q", "-m", "Sync"], ["pull", "-q", "--no-rebase"], ["push", "-q"])
# Neither side trusts a file's timestamps until they are this old.
SETTLE_SECONDS = 2.1


def git(folder, *arguments, check=True):
    subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=check)


def fill(folder, size):
    folder.mkdir()
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 9))) for _ in range(5000)]
    for number in range(size):
        description, body = (" ".join(chance.choices(words, k=count)) for count in (10, 100))
        header = f"name: Note {number}\ndescription: {description}\ntype: project\nupdated: 2026-01-02T03:04:05Z"
        (folder / f"note-{number}.md").write_text(f"---\n{header}\n---\n{body}\n")


def measure(root, size, rounds):
    ours, plain = root / "ours", root / "plain"
    for folder in (ours, plain):
        fill(folder, size)
        git(root, "init", "-q", "--bare", f"{folder.name}.git")
    git(plain, "init", "-q", "-b", "main")
    git(plain, "remote", "add", "origin", root / "plain.git")
    git(plain, "add", "-A")
    # A large commit would start a gc of its own, which the one below then finds running.
    git(plain, "-c", "gc.auto=0", "commit", "-q", "-m", "Start")
    git(plain, "push", "-q", "-u", "origin", "main")
    git(plain, "gc", "-q")

    def sync_ours(expected):
        with FileStore(ours, with_sync(GitSyncAdapter(root / "ours.git", deadline=600))) as store:
            assert len(store.sync().pushed) == expected

    def sync_plain(expected):
        for command in PLAIN:
            git(plain, *command, check=bool(expected) or command[0] != "commit")

    sync_ours(size)
    time.sleep(SETTLE_SECONDS)
    sync_ours(0)
    sync_plain(0)
    for label, changes in (("no change", 0), ("one edited", 1), ("one added", 1)):
        times = {ours: [], plain: []}
        for number in range(rounds):
            for folder, sync in ((ours, sync_ours), (plain, sync_plain)):
                if changes:
                    # A new memory also changes the generated block of MEMORY.md, which plain git does not keep up.
                    name = f"new-{number}.md" if label == "one added" else f"note-{number}.md"
                    with open(folder / name, "a") as file:
                        file.write("One more line.\n")
                started = time.perf_counter()
                sync(changes)
                times[folder].append(time.perf_counter() - started)
        yield label, statistics.median(times[ours]), statistics.median(times[plain])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sizes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    missed = False
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.invalid\n")
            os.environ.update(FLYTO_HOME=f"{scratch}/home", GIT_CONFIG_GLOBAL=f"{scratch}/gitconfig")
            for label, ours, plain in measure(Path(scratch), size, min(arguments.rounds, size)):
                figures = f"{ours * 1000:.0f} ms, plain git {plain * 1000:.0f} ms, ratio {ours / plain:.2f}"
                print(f"{size:>6,} memories, {label:10}: {figures} (target {TARGET})", flush=True)
                missed = missed or ours > TARGET * plain
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
