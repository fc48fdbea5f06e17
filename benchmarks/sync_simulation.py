"""A seeded simulation of four machines that edit by hand, go offline, race and get killed while they sync.

    python benchmarks/sync_simulation.py [--operations 2000] [--seed 1] [--policy merge]

Each policy gets that many random operations, and then one kill -9 before each step of a busy sync. Every write is a
line with a number of its own, so that the end state can be checked against all that was ever done. It needs fork.
"""

import argparse
import contextlib
import hashlib
import itertools
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from flyto_memory import ConflictPolicy, FileStore, GitSyncAdapter, SyncConfig, SyncConflict, SyncError, with_sync
from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.folder.history import History
from flyto_memory.folder.paths import Folder
from flyto_memory.stores.inner import inner
from flyto_memory.sync.engine.resolution import list_conflicts, resolve
from flyto_memory.sync.policy import Consent, Terms

MACHINES = 4
TOKEN = re.compile(r"write-\d+")
# Every durable step of a sync is one of these: a rename, a removal, or a git command.
STEPS = ("os.rename", "os.remove", "subprocess.Popen")


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


class Interrupted(GitSyncAdapter):
    """Runs `meanwhile` just before its first push: after the snapshot and the merge, and before the apply."""

    meanwhile = None

    def _connect(self, directory, deadline):
        remote = super()._connect(directory, deadline)
        push = remote.push

        def interrupted(*arguments):
            action, self.meanwhile = self.meanwhile, None
            if action:
                action()
            return push(*arguments)

        remote.push = interrupted
        return remote


class Machine:
    def __init__(self, number, root):
        self.number = number
        self.folder = root / f"machine-{number}"
        self.folder.mkdir()
        self.offline_for = 0
        self.sent = -1  # the time of its last whole sync
        self.seen = {}  # how far each machine had sent, when this one last synced

    def files(self):
        files = {path.name: path.read_bytes() for path in self.folder.glob("*.md")}
        if hand := hand_bytes(files.pop("MEMORY.md", b"")):
            files["MEMORY.md"] = hand
        return files


class World:
    def __init__(self, root, policy, seed):
        self.random = random.Random(f"{seed} {policy}")
        self.policy = ConflictPolicy(policy)
        self.remote = root / "remote.git"
        subprocess.run(["git", "init", "-q", "--bare", self.remote], check=True)
        self.git("config", "core.logAllRefUpdates", "true")
        self.machines = [Machine(number, root) for number in range(MACHINES)]
        self.clock = itertools.count()
        self.written = {}  # token -> path
        self.removed = set()  # tokens whose line somebody removed
        self.deletions = []  # (path, machine, what it had seen, the file's tokens)
        self.edits = []  # (path, machine, time)
        self.replaced = {}  # blob id -> path, for all that a sync overwrote or removed
        self.declined = set()  # tokens of the versions that somebody was shown, and chose between
        self.counts = Counter()
        self.faults = []

    def git(self, *arguments):
        done = subprocess.run(["git", "-C", self.remote, *arguments], capture_output=True, text=True, check=True)
        return done.stdout

    def tip(self):
        ref = self.remote / "refs/heads/main"
        return ref.exists() and ref.read_text()

    def open(self, machine, meanwhile=None):
        adapter = Interrupted(self.remote, deadline=300)
        adapter.meanwhile = meanwhile
        return FileStore(machine.folder, with_sync(adapter, SyncConfig(pull="never", conflicts=self.policy)))

    # What people do

    def token(self, path):
        token = f"write-{next(self.clock)}"
        self.written[token] = path
        return token

    def create(self, machine, kind):
        name = f"{kind}-{next(self.clock)}.md"
        body = "".join(f"{self.token(name)}\n" for _ in range(4))
        (machine.folder / name).write_text(f"---\nname: {name[:-3]}\ndescription: {self.token(name)}\n---\n{body}")
        return name

    def edit(self, machine, name, how):
        path = machine.folder / name
        lines = path.read_text().splitlines(keepends=True) if path.exists() else []
        ours = [at for at, line in enumerate(lines) if TOKEN.fullmatch(line.strip())]
        if how == "describe" and name != "MEMORY.md":
            old = TOKEN.search(lines[2])[0]
            self.removed.add(old)
            lines[2] = f"description: {self.token(name)}\n"
        elif how in ("replace", "cut") and len(ours) > 1:
            at = self.random.choice(ours)
            old = lines[at]
            self.removed.add(old.strip())
            lines[at] = f"{self.token(name)}\n" if how == "replace" else old
            lines = [line for line in lines if line != old]
        else:
            start = 0 if name == "MEMORY.md" else 4
            lines.insert(self.random.choice([start, *(at + 1 for at in ours)]), f"{self.token(name)}\n")
        path.write_text("".join(lines))
        self.edits.append((name, machine.number, next(self.clock)))

    def delete(self, machine, name, *, erase):
        tokens = set(TOKEN.findall((machine.folder / name).read_text()))
        if erase:
            with FileStore(machine.folder) as store:
                # Opening the store may finish a sync that was killed, which can change or remove the file.
                entry = store.get(name)
                tokens = set(TOKEN.findall((machine.folder / name).read_text())) if entry else set()
                store.delete(name)
        else:
            (machine.folder / name).unlink()
        self.deletions.append((name, machine.number, dict(machine.seen), tokens))

    def change(self, machine, *, may_delete=True):
        names = [name for name in sorted(machine.files()) if name.startswith(("common", f"own{machine.number}"))]
        roll = self.random.random()
        if len(names) < 3 or roll < 0.05:
            self.create(machine, self.random.choice(["common", "common", f"own{machine.number}"]))
        elif roll < 0.12 and may_delete and len(names) > 4:
            self.delete(machine, self.random.choice(names), erase=self.random.random() < 0.4)
        else:
            name = "MEMORY.md" if roll < 0.25 else self.random.choice(names[:2] if roll < 0.7 else names)
            self.edit(machine, name, self.random.choice(["add", "add", "replace", "cut", "describe"]))
        self.counts["changes"] += 1

    # What sync does

    @contextlib.contextmanager
    def watching(self, machine):
        before = machine.files()
        yield
        after = machine.files()
        self.replaced.update({blob_id(data): name for name, data in before.items() if after.get(name) != data})

    def run(self, store, push=True):
        return inner(store).driver.engine(Terms(Consent(allow_deletions=True))).sync(push=push)

    def sync(self, machine, *, push=True, meanwhile=None):
        with (
            self.watching(machine) if not meanwhile else contextlib.nullcontext(),
            self.open(machine, meanwhile) as store,
        ):
            while True:
                before, started = (machine.files(), self.tip()), next(self.clock)
                try:
                    self.run(store, push)
                except SyncConflict:
                    if not meanwhile and before != (machine.files(), self.tip()):
                        self.faults.append("the fail policy changed the folder or the remote")
                    engine = inner(store).driver.engine()
                    for conflict in list_conflicts(engine):
                        self.declined.update(TOKEN.findall((conflict.local + conflict.remote).decode()))
                        resolve(engine, [conflict.id], self.random.choice(["local", "remote"]))
                else:
                    break
        self.counts["syncs"] += 1
        if not meanwhile:
            machine.sent = started if push else machine.sent
            machine.seen = {other.number: other.sent for other in self.machines}

    def sync_offline(self, machine):
        hidden = self.remote.rename(self.remote.with_name("away"))
        try:
            with self.watching(machine), self.open(machine) as store, contextlib.suppress(SyncError):
                self.run(store)
                self.faults.append("a sync succeeded with no remote")
        finally:
            hidden.rename(self.remote)
        self.counts["offline syncs"] += 1

    def sync_killed(self, machine, step):
        """Whether the sync got as far as that step, where it met kill -9."""
        with self.watching(machine):
            if (child := os.fork()) == 0:
                steps, code = itertools.count(), 1
                try:
                    sys.addaudithook(
                        lambda event, _: event in STEPS and next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)
                    )
                    with contextlib.suppress(SyncConflict), self.open(machine) as store:
                        self.run(store)
                    code = 0
                finally:
                    os._exit(code)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code > 0:
            self.faults.append("a sync failed after a kill")
        self.counts["kills"] += code < 0
        return code < 0

    def operate(self):
        machine, other = self.random.sample(self.machines, 2)
        roll = self.random.random()
        if roll < 0.52:
            self.change(machine)
        elif roll < 0.54 or machine.offline_for:
            machine.offline_for = machine.offline_for - 1 if machine.offline_for else self.random.randint(2, 6)
            self.sync_offline(machine)
        elif roll < 0.68:
            self.sync_killed(machine, self.random.randrange(32))
        elif roll < 0.73:
            self.sync(machine, meanwhile=lambda: self.change(machine, may_delete=False))
        elif roll < 0.78:
            self.sync(machine, meanwhile=lambda: (self.change(other), self.sync(other)))
        else:
            self.sync(machine, push=roll > 0.83)

    def kill_at_each_step(self, first, stride):
        """The victim has changes to send and to receive, and is edited again before it can recover."""
        victim, other = self.machines[:2]
        names = [self.create(other, "common"), self.create(other, "common")]
        self.sync(other)
        self.sync(victim)
        for step in itertools.count(first, stride):
            for name in (*names, "MEMORY.md"):
                self.edit(other, name, "add")
            self.sync(other)
            self.edit(victim, names[0], "add")
            killed = self.sync_killed(victim, step)
            self.edit(victim, names[1], "add")
            self.edit(victim, "MEMORY.md", "add")
            self.sync(victim)
            if not killed:
                return
            self.counts["steps killed in turn"] += 1

    def settle(self):
        for machine in [*self.machines, *self.machines[:-1]]:
            self.sync(machine)

    # What must hold

    def check(self):
        self.settle()
        final = self.machines[0].files()
        if any(machine.files() != final for machine in self.machines):
            self.faults.append("the folders differ")
        tips = [line.split()[:2] for line in (self.remote / "logs/refs/heads/main").read_text().splitlines()]
        parents = {line[:40]: line.split()[1:] for line in self.git("rev-list", "--parents", "main").splitlines()}
        for old, new in tips[1:]:
            while new != old and parents.get(new):
                new = parents[new][0]
            if new != old:
                self.faults.append(f"the remote did not fast-forward from {old}")

        log = self.git("log", "--format=%B", "main")
        conflicts = re.findall(r"(?m)^Conflict: (\S+) local (\w+) remote (\w+) kept (\w+)", log)
        self.counts["conflicts"] = len(conflicts)
        blobs = {blob for _, *pair, kept in conflicts for blob in pair if kept != "chosen"}
        recorded = set(TOKEN.findall(self.git("show", *blobs))) if blobs else set()
        recorded |= self.declined
        for machine in self.machines:
            with self.open(machine) as store:
                for conflict in list_conflicts(inner(store).driver.engine()):
                    recorded.update(TOKEN.findall((conflict.local + conflict.remote).decode()))
        self.faults += [f"{path} has one writer, yet conflicted" for path, *_ in conflicts if path.startswith("own")]

        present = set(TOKEN.findall(b"".join(final.values()).decode()))
        deleted = set().union(*(tokens for *_, tokens in self.deletions))
        for token in self.written.keys() - present - recorded - self.removed - deleted:
            self.faults.append(f"{token} is lost from {self.written[token]}, and no conflict record names it")
        # An edit that the deleter had not seen brings a file back, as its editor had it.
        revived = {
            path
            for path, deleter, seen, _ in self.deletions
            if any(name == path and who != deleter and time > seen.get(who, -1) for name, who, time in self.edits)
        }
        for token in (self.removed | deleted) & present - recorded:
            if self.written[token] not in revived:
                self.faults.append(f"{token} was removed from {self.written[token]}, and came back")
        committed = {line[:40] for line in self.git("rev-list", "--objects", "main").splitlines()}
        for machine in self.machines:
            for record in History(Folder(machine.folder)).records():
                committed.update(blob_id(version.before.data) for version in record.versions if version.before)
        for blob in self.replaced.keys() - committed:
            if self.replaced[blob] not in {path for path, *_ in self.deletions}:
                self.faults.append(f"sync replaced bytes of {self.replaced[blob]} that are in no history")
        self.git("fsck", "--strict", "--no-dangling")
        self.counts["writes"] = len(self.written)


def simulate(policy, operations, seed, stride):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FLYTO_HOME"] = os.path.join(scratch, "home")
        world = World(Path(scratch), policy, seed)
        contested, *_ = [world.create(world.machines[0], kind) for kind in ("common", "common", "own0")]
        for machine in world.machines:
            world.sync(machine)
        # However short the run, each machine starts with an edit that conflicts with the others'.
        for machine in world.machines:
            world.edit(machine, contested, "describe")
        for _ in range(operations):
            world.operate()
        world.kill_at_each_step(seed % stride, stride)
        world.check()
    return world


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--operations", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--stride", type=int, default=1, help="kill at every Nth step only; the seed picks the first")
    parser.add_argument("--policy", choices=[policy.value for policy in ConflictPolicy], action="append")
    arguments = parser.parse_args()
    faults = 0
    for policy in arguments.policy or ConflictPolicy:
        world = simulate(policy, arguments.operations, arguments.seed, arguments.stride)
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(world.counts.items()))
        print(f"{policy}: {arguments.operations:,} operations, {len(world.faults)} faults (target 0); {counts}")
        print("".join(f"  {fault}\n" for fault in world.faults[:20]), end="", flush=True)
        faults += len(world.faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
