"""Writes a second through git over HTTP and through S3, and the cost of a read within the TTL.

Needs the servers that .ci/install-servers installs.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fleet import SERVERS, open_store, run_fleet
from loopback import MISSING, Apache, Relay, SeaweedFS

from flyto_memory import Add, Entry, FileStore


def note(number):
    return Entry(f"Note {number}", description=f"Service {number} retries its refunds", content=f"Topic{number}.\n")


def alternate(actions, rounds):
    """The median milliseconds of each action, run in turns so that all meet the same noise."""
    times = [[] for _ in actions]
    for number in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action(number)
            taken.append((time.perf_counter() - started) * 1000)
    return [statistics.median(taken) for taken in times]


def one_server(server, root, memories):
    remote = server.new_remote()
    with open_store(root / "synced", remote, deadline=300) as synced, FileStore(root / "plain") as plain:
        stores = (synced, plain)
        for store in stores:
            store.apply([Add(note(number)) for number in range(memories)])
        pushed, local = alternate([lambda n, store=store: store.save(note(memories + n)) for store in stores], 30)
        print(
            f"  1 server, {memories} memories: {1000 / pushed:.1f} writes/s; "
            f"{pushed:.0f} ms a write, {pushed / local:.1f}x a save with no sync"
        )
        with Relay(server.port) as relay, open_store(root / "new", relay.reroute(remote), deadline=300) as reader:
            [first] = alternate([lambda _: reader.pull()], 1)
            print(f"  a server with an empty disk has all {len(reader.list())} after {first / 1000:.1f} s")
            before = relay.sent
            cached, local = alternate([lambda n, s=store: s.search(f"topic{n}") for store in (reader, plain)], 300)
            sent = relay.sent - before
        print(
            f"  search within the TTL: {cached:.2f} ms, {cached / local:.2f}x a store with no sync; "
            f"{sent} bytes sent in 300 (target 0; the first pull sent {before:,})"
        )
    return sent == 0


def many_servers(server, root, writes):
    outcome = run_fleet(root, server.new_remote(), writes)
    count = len(outcome.acknowledged)
    print(
        f"  {SERVERS} servers, one destroyed: {count / outcome.seconds:.1f} writes/s; {count} acknowledged, "
        f"{len(outcome.acknowledged & outcome.present)} present, "
        f"{len(outcome.acknowledged & outcome.in_conflicts - outcome.present)} only in a conflict, "
        f"{len(outcome.lost)} lost (target 0), {len(outcome.refused)} refused; converged: {outcome.converged}"
    )
    for reason in sorted(set(outcome.refused)):
        print(f"    refused: {reason}")
    return outcome.converged and not outcome.lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=20, help="for each of the six servers")
    parser.add_argument("--memories", type=int, default=500)
    arguments = parser.parse_args()
    if MISSING:
        sys.exit(f"{' and '.join(MISSING)} not found; run .ci/install-servers")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull)
    passed = []
    for title, kind in (("git over HTTP (Apache)", Apache), ("S3 (SeaweedFS)", SeaweedFS)):
        with kind() as server, tempfile.TemporaryDirectory() as scratch:
            os.environ.update(getattr(server, "environment", {}), FLYTO_HOME=os.path.join(scratch, "home"))
            print(title)
            passed.append(one_server(server, Path(scratch, "one"), arguments.memories))
            passed.append(many_servers(server, Path(scratch, "many"), arguments.writes))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
