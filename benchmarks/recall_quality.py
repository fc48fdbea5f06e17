"""How well `search` and `find_relevant` do with default options: python benchmarks/recall_quality.py DATA

recall_data.py describes the data folder. The exit code is 1 when a target is missed.
"""

import argparse
import tempfile
from pathlib import Path

import recall_data as data

from flyto_memory.stores.inner import inner


def with_near_misses(store, text):
    """What an agent is shown for a prompt: the matches, and up to three pointers."""
    found = inner(store).recollect(text, limit=5, near=3)
    return [match.entry.path for match in found.matches + found.near]


def figures(sets):
    if corpora := sets.get("coding"):
        yield "coding, search: hit@5", data.hit(data.answers(corpora, data.search)), 0.90
        gated = data.answers(corpora, data.find_relevant)
        yield "coding, find_relevant: hit@5", data.hit(gated), 0.75
        yield "coding, find_relevant: precision", data.precision(gated), 0.65
        yield "coding, find_relevant: silence", data.silence(gated), 0.90
        shown = data.answers(corpora, with_near_misses)
        yield "coding, with near misses: hit", data.hit(shown), 0.85
        if small_talk := [result for result in shown if result[0].kind == "ack"]:
            yield "coding, with near misses: silence on small talk", data.silence(small_talk), 1.0
    for name, target in (("locomo by turn", 0.58), ("locomo by dialogue", 0.86), ("chinese", 0.93)):
        if name in sets:
            yield f"{name}: recall@5", data.recall(data.answers(sets[name], data.search)), target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for label, figure, target in figures(data.load(parser.parse_args().data, Path(scratch))):
            missed |= figure < target
            print(f"{label:<50}{figure:.3f}   target {target:.2f}{'   MISSED' * (figure < target)}", flush=True)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
