"""Six server processes write through one remote, and one is killed and loses its disk.

Run as a program, this is one such server.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import flyto_memory
from flyto_memory import Entry, FileStore, SyncConfig, SyncError, with_sync
from flyto_memory.stores.inner import inner
from flyto_memory.sync.engine.resolution import list_conflicts

SERVERS = 6
_CONTESTED = "Rota"


class Outcome(NamedTuple):
    """Each write is a unique word. `refused` holds the errors of those that were not acknowledged."""

    acknowledged: set[str]
    present: set[str]
    in_conflicts: set[str]
    refused: list[str]
    copies: list[dict[str, str]]
    seconds: float

    @property
    def lost(self):
        return self.acknowledged - self.present - self.in_conflicts

    @property
    def converged(self):
        return all(copy == self.copies[0] for copy in self.copies)


def adapter_for(remote, **settings):
    kind = flyto_memory.S3SyncAdapter if remote["url"].startswith("s3:") else flyto_memory.GitSyncAdapter
    return kind(**remote, **settings)


def open_store(folder, remote, *options, ttl=3600, **settings):
    return FileStore(folder, with_sync(adapter_for(remote, **settings), SyncConfig.api(ttl)), *options)


def _write(store, word, contested):
    if contested:
        # Every server adds to the same line, so no merge can keep two that were written at once.
        rota = store.get(_CONTESTED)
        store.save(replace(rota, content=f"{rota.content.strip()} {word}\n"), expect=rota.revision)
    else:
        store.save(Entry(f"Note {word}", description="One server's own note", content=f"{word}\n"))


def _serve(disk, name, writes):
    def report(**values):
        print(json.dumps(values), flush=True)

    with open_store(Path(disk, "memory"), json.loads(os.environ["FLEET_REMOTE"])) as store:
        store.pull()
        report(ready=True)
        sys.stdin.readline()
        for number in range(int(writes)):
            word = f"write-{name}-{number}"
            try:
                _write(store, word, contested=number % 3 == 1)
                report(acknowledged=word)
            except SyncError as error:
                report(refused=str(error))
        report(done=True)
        sys.stdin.readline()
        store.sync()
        report(pushed=True)
        sys.stdin.readline()
        store.pull()
        files = {path.name: path.read_text() for path in store.dir.glob("*.md") if path.name != "MEMORY.md"}
        versions = [
            text for found in list_conflicts(inner(store).driver.engine()) for text in (found.local, found.remote)
        ]
        report(files=files, conflicts=b" ".join(versions).decode())


class _Server:
    def __init__(self, root, remote, name, writes):
        self.disk, self.reports = root / name, []
        environment = {**os.environ, "FLYTO_HOME": str(self.disk / "home"), "FLEET_REMOTE": json.dumps(remote)}
        self.process = subprocess.Popen(
            [sys.executable, __file__, self.disk, name, str(writes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )

    def go(self):
        print(file=self.process.stdin, flush=True)

    def wait_for(self, *keys):
        for line in self.process.stdout:
            self.reports.append(report := json.loads(line))
            if report.keys() & keys:
                return report
        raise RuntimeError(f"server {self.disk.name} ended before it reported {keys[0]}")

    def kill(self):
        with self.process:
            self.process.kill()
            self.reports += [json.loads(line) for line in self.process.stdout if line.endswith("\n")]


def run_fleet(root, remote, writes):
    """Each server makes `writes` writes. The first is killed a third of the way in, and replaced from nothing."""
    with open_store(root / "first", remote) as store:
        store.save(Entry(_CONTESTED, description="Every server edits this", content="Writers:\n"))
    servers = [_Server(root, remote, f"s{number}", writes) for number in range(SERVERS)]
    victim, *living = servers
    try:
        for server in servers:
            server.wait_for("ready")
        started = time.perf_counter()
        for server in servers:
            server.go()
        for _ in range(max(writes // 3, 2)):
            victim.wait_for("acknowledged", "refused")
        time.sleep(0.05)  # into its next write
        victim.kill()
        shutil.rmtree(victim.disk, ignore_errors=True)
        servers.append(spare := _Server(root, remote, "spare", writes // 2))
        spare.go()
        living.append(spare)
        for server in living:
            server.wait_for("done")
        seconds = time.perf_counter() - started
        for step in ("pushed", "files"):
            for server in living:
                server.go()
            last = [server.wait_for(step) for server in living]
    finally:
        for server in servers:
            if server.process.returncode is None:
                server.kill()
    reports = [report for server in servers for report in server.reports]
    return Outcome(
        acknowledged={report["acknowledged"] for report in reports if "acknowledged" in report},
        present={word for text in last[0]["files"].values() for word in text.split()},
        in_conflicts=set.intersection(*(set(report["conflicts"].split()) for report in last)),
        refused=[report["refused"] for report in reports if "refused" in report],
        copies=[report["files"] for report in last],
        seconds=seconds,
    )


if __name__ == "__main__":
    _serve(*sys.argv[1:])
