"""Times `sync --all` over unchanged projects against `sync` in one, taking turns: python benchmarks/sync_all.py

Both are whole commands in a new process, against a bare repository on the same disk. The baseline syncs one project's
folder alone, without the user layer, which `sync --all` also covers.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sync_speed import SETTLE_SECONDS, fill, git

from flyto_memory.stores.projects import find_project

TARGET = 5


def flyto(cwd, *arguments):
    """What the command printed, and the seconds that it took by the clock and of CPU."""
    used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", "flyto_memory", *arguments]
    printed = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stdout
    return printed, time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def prepare(home, projects, memories):
    git(home, "init", "-q", "--bare", "memory.git")
    for number in range(projects):
        root = home / f"project-{number}"
        git(home, "init", "-q", root)
        git(root, "remote", "add", "origin", f"git@forge.invalid:me/project-{number}.git")
        project = find_project(root)
        project.record()
        fill(Path(project.folder), memories)
    # Neither command trusts a file's timestamps until they have settled.
    time.sleep(SETTLE_SECONDS)
    assert flyto(home, "setup", "memory.git", "--yes")[0].count(f"Pushed {memories:,}:") == projects
    return root


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--projects", type=int, default=50)
    parser.add_argument("--memories", type=int, default=100, help="in each project")
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = {"PATH": os.defpath, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        os.environ.clear()
        os.environ.update(kept, HOME=scratch, GIT_ALLOW_PROTOCOL="file")
        root = prepare(Path(scratch), arguments.projects, arguments.memories)
        one, every = [], []
        for _ in range(arguments.rounds):
            one.append(flyto(root, "sync", "--layer", "project"))
            every.append(flyto(root, "sync", "--all"))
            assert every[-1][0] == f"Nothing to sync in {arguments.projects + 1:,} folders\n"
    ratios = []
    for column, label in ((1, "clock"), (2, "CPU")):
        ours, baseline = (statistics.median(run[column] for run in runs) for runs in (every, one))
        ratios.append(ours / baseline)
        figures = f"{ours * 1000:.0f} ms, one project {baseline * 1000:.0f} ms, ratio {ratios[-1]:.2f}"
        print(f"{arguments.projects} projects of {arguments.memories} memories, {label}: {figures} (target {TARGET})")
    return 1 if ratios[0] > TARGET else 0


if __name__ == "__main__":
    sys.exit(main())
