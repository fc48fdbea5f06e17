"""One round: new machines and a new remote, a list of operations, and the checks at the end."""

import contextlib
import itertools
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

from simulation import changes, reviews, syncs
from simulation.ledger import Ledger, note_in, words_in
from simulation.machine import MEMORY_MD, Machine
from simulation.remote import Remote

MACHINES = 4
# A new kind of operation needs only its function and its weight, in one of these tables.
WEIGHTS = changes.CHANGES | syncs.SYNCS | reviews.REVIEWS
KINDS = {function.__name__: function for function in WEIGHTS}


class Operation(NamedTuple):
    """It draws from a seed of its own, so that it does much the same when others are left out."""

    kind: str
    machine: int
    seed: int


def draw(count, seed, without=(), *, reviewed=False):
    without = [*without, *(() if reviewed else (function.__name__ for function in reviews.REVIEWS))]
    random, kinds = Random(seed), [kind for kind in KINDS if kind not in without]
    chosen = random.choices(kinds, [WEIGHTS[KINDS[kind]] for kind in kinds], k=count)
    return [Operation(kind, random.randrange(MACHINES), random.getrandbits(32)) for kind in chosen]


class World:
    def __init__(self, root, policy, shared, reviewed):
        self.shared, self.reviewed = shared, reviewed
        self.remote = Remote(root)
        self.ledger = (reviews.ReviewLedger if reviewed else Ledger)(self.remote)
        self.machines = [Machine(number, root) for number in range(MACHINES)]
        self.log = []
        self.operated = 0
        self.say = self.log.append
        for machine in self.machines:
            for own in [False, False, True] if machine.number == 0 else [True]:
                name = f"Topic {next(self.ledger.clock)}"
                self.say(f"{machine}: create, before it joins")
                changes.create(self.hand(machine, Random(0)), own=own, name=name)
            machine.join(self.remote.path, policy, shared=shared, review=reviewed and machine.number == 0)
            self.ledger.inspect_remote(machine)
            self.ledger.synced(machine, machine.files(), next(self.ledger.clock), pushed=True)

    def say_changes(self, before, after):
        """Logs, for each memory that differs, where it went and the words that it gained and lost."""
        old, new = defaultdict(dict), defaultdict(dict)
        for side, files in ((old, before), (new, after)):
            for path, text in files.items():
                side[note_in(path, text) or path][path] = text
        for note in sorted(note for note in {*old, *new} if old[note] != new[note]):
            was, now = words_in(old[note].values()), words_in(new[note].values())
            words = [*(f"+{word}" for word in sorted(now - was)), *(f"-{word}" for word in sorted(was - now))]
            self.say(f"    {note} {[*old[note]]} -> {[*new[note]]} {' '.join(words)}")

    def hand(self, machine, random):
        return changes.Hand(self, machine, random)

    def operate(self, operation):
        function, machine, random = KINDS[operation.kind], self.machines[operation.machine], Random(operation.seed)
        place, self.operated = len(self.log), self.operated + 1
        said = function(self, machine, random) if function in syncs.SYNCS else function(self.hand(machine, random))
        if said is not None:
            self.log.insert(place, f"{machine}: {operation.kind} {said}".strip())
            self.ledger.counts[operation.kind] += 1
        return said is not None

    def kill_at_each_step(self, first, stride):
        """The victim has changes to send and to receive, and is edited again before it can recover."""
        victim, other, random = *self.machines[:2], Random(first)
        paths = [changes.create(self.hand(other, random), own=False, name=name) for name in ("One", "Two")]
        syncs.run(self, other, random)
        syncs.run(self, victim, random)
        for step in itertools.count(first, stride):
            for path in (*paths, MEMORY_MD):
                changes.edit(self.hand(other, random), path, "add")
            syncs.run(self, other, random)
            changes.edit(self.hand(victim, random), paths[0], "add")
            killed = syncs.killed_at(self, victim, step)
            for path in (paths[1], MEMORY_MD):
                changes.edit(self.hand(victim, random), path, "add")
            syncs.run(self, victim, random)
            if not killed:
                return
            self.ledger.counts["steps killed in turn"] += 1

    def conclude(self):
        for machine in self.machines if self.reviewed else ():
            self.say(f"{machine}: sync, and approve what waits")
            syncs.run(self, machine, Random(machine.number))
            reviews.approve(self.hand(machine, Random(0)), everything=True)
        for machine in [*self.machines, *self.machines[:-1]]:
            self.say(f"{machine}: sync, to end the round")
            syncs.run(self, machine, Random(machine.number))
        self.ledger.conclude([machine.files() for machine in self.machines])
        self.remote.git("fsck", "--strict", "--no-dangling")


@contextlib.contextmanager
def new_world(policy, shared, reviewed=False):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, FLYTO_HOME=os.path.join(scratch, "home"), GIT_CONFIG_NOSYSTEM="1")
        Path(scratch, ".gitconfig").write_text("[core]\nfsync = none\n")
        yield World(Path(scratch), policy, shared, reviewed)


def play(operations, policy, shared, reviewed, *, most=None):
    """Plays a round until its first fault, or until `most` operations have found something to do."""
    with new_world(policy, shared, reviewed) as world:
        done = 0
        for operation in operations:
            if world.ledger.faults or done == most:
                break
            done += world.operate(operation)
        if not world.ledger.faults:
            world.conclude()
    world.ledger.counts["operations"] = done
    return world


def shrink(operations, policy, shared, reviewed, invariant):
    """Leaves out ever smaller runs of operations, as long as the round still breaks that invariant."""
    size = len(operations)
    while size := size // 2:
        for start in reversed(range(0, len(operations), size)):
            shorter = operations[:start] + operations[start + size :]
            if invariant in dict(play(shorter, policy, shared, reviewed).ledger.faults):
                operations = shorter
    return operations
