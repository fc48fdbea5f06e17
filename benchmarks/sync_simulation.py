"""A seeded simulation of four machines that share a branch, checked against the invariants of sync.

    python benchmarks/sync_simulation.py [--operations 10000] [--seed 1] [--without purge] [--shrink]

The machines write, rename, archive, erase, keep private memories and damage their headers. They go offline, race, get
killed, are refused, purge, and lose or double their state. The operations come in rounds, each with a new remote and
the next seed, which also picks the conflict policy; three rounds in four have a shared remote. With --review the branch
is marked, agents write too, and people approve and reject. Then one sync is killed before each of its steps.
To run it on another release, put that release first on PYTHONPATH. It needs fork.
"""

import argparse
import os
import resource
import sys
from collections import Counter

from simulation.world import KINDS, draw, new_world, play, shrink

POLICIES = ("local", "server", "merge", "fail")


def report(title, world, *, with_log):
    print(f"{title}:", *(world.log if with_log else ()), sep="\n    ")
    for invariant, text in world.ledger.faults[:3]:
        print(f"  invariant {invariant}: {text}", flush=True)


def rounds(arguments):
    left, seed = arguments.operations, arguments.seed
    while left > 0:
        policy, shared = arguments.policy or POLICIES[seed % 4], seed // 4 % 4 != 3
        # Some find nothing to do, and those do not count.
        operations = draw(2 * arguments.round, seed, arguments.without, reviewed=arguments.review)
        terms = policy, shared, arguments.review
        world = shown = play(operations, *terms, most=min(left, arguments.round))
        if world.ledger.faults:
            if arguments.shrink:
                needed = operations[: world.operated]
                shown = play(shrink(needed, *terms, world.ledger.faults[0][0]), *terms)
            report(f"seed {seed}, {policy}", shown, with_log=arguments.shrink or arguments.log)
        left, seed = left - max(world.ledger.counts["operations"], 1), seed + 1
        print(f"{left:,} operations to go", file=sys.stderr, flush=True)
        yield world
    if arguments.stride:
        with new_world(arguments.policy or POLICIES[arguments.seed % 4], True) as world:
            world.kill_at_each_step(arguments.seed % arguments.stride, arguments.stride)
            world.conclude()
        if world.ledger.faults:
            report("a kill at each step", world, with_log=False)
        yield world


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--round", type=int, default=200, help="the operations in one round")
    parser.add_argument("--seed", type=int, default=1, help="that of the first round")
    parser.add_argument("--stride", type=int, default=1, help="kill at every Nth step only, or with 0 at none")
    parser.add_argument("--policy", choices=POLICIES, help="for every round")
    parser.add_argument("--without", choices=KINDS, action="append", default=[], help="leave out a kind of operation")
    parser.add_argument("--review", action="store_true", help="mark the branch, and add agents and decisions")
    parser.add_argument("--log", action="store_true", help="print the operations of a round that fails")
    parser.add_argument("--shrink", action="store_true", help="print only those that it takes to fail")
    # A kill loses nothing that the kernel holds, so waiting for the disk would test nothing here.
    os.fsync = lambda descriptor: None
    counts, broken = Counter(), Counter()
    for world in rounds(parser.parse_args()):
        counts += world.ledger.counts
        broken.update({invariant for invariant, _ in world.ledger.faults})
    seconds = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{counts.pop('operations', 0):,} operations, {broken.total()} faults (target 0), {seconds:.0f} s of CPU")
    print(", ".join(f"{name} {count:,}" for name, count in sorted(counts.items())))
    for invariant, count in sorted(broken.items()):
        print(f"invariant {invariant} broke in {count} rounds")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
