"""How well `search`, `find_relevant` and `Conversation.context` do: python benchmarks/recall_quality.py DATA

recall_data.py describes the data folder. The exit code is 1 when a target is missed. It uses only public names, so it
also runs on release 0.1.0, whose figures are the targets for memories with no cues.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

import recall_data as data

from flyto_memory import Conversation, EmbeddingScorer, with_freshness, with_scorer

LABELS = ("search hit@5", "find_relevant hit@5", "precision", "silence", "context reach", "context empty")
TARGETS = {
    "terse with cues": (0.87, 0.75, 0.75, 0.85, 0.77, 0.72),
    "terse": (0.796, 0.611, 0.686, 0.833, None, 0.72),
    "coding": (0.912, 0.75, 0.692, 0.94, None, 0.72),
    "languages": (0.95, 0.85, None, 0.85, None, None),
    "languages in one store": (0.95, 0.85, None, 0.85, None, None),
}
RECALL_TARGETS = {"locomo by turn": 0.602, "locomo by dialogue": 0.882, "chinese": 0.979}


def figures(sets, *options):
    for name, targets in TARGETS.items():
        if corpora := sets.get(name):
            asks = (data.search, data.find_relevant, data.context)
            searched, gated, shown = (data.answers(corpora, ask, *options) for ask in asks)
            found = (data.hit(searched), data.hit(gated), data.precision(gated), data.silence(gated))
            for label, *rest in zip(LABELS, (*found, data.hit(shown), data.silence(shown)), targets, strict=True):
                yield f"{name}: {label}", *rest
            sizes = data.answers(corpora, context_size, with_freshness(), *options)
            yield f"{name}: mean characters added", mean(size for _, size in sizes), None
            if small_talk := [result for result in shown if result[0].kind == "ack"]:
                yield f"{name}: empty on small talk", data.silence(small_talk), 1.0
    for name, target in RECALL_TARGETS.items():
        if name in sets:
            yield f"{name}: recall@5", data.recall(data.answers(sets[name], data.search, *options)), target


def context_size(store, text):
    return len(Conversation(store).context(text))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true", help="use the semantic scorer")
    parser.add_argument("--typed", action="store_true", help="only the terse prompts and the languages")
    arguments = parser.parse_args()
    options = [with_scorer(EmbeddingScorer())] if arguments.semantic else []
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        sets = data.load_typed(arguments.data, Path(scratch))
        if not arguments.typed:
            sets |= data.load(arguments.data, Path(scratch))
        for label, figure, target in figures(sets, *options):
            is_missed = target is not None and round(figure, 3) < target
            missed |= is_missed
            verdict = f"   target {target:.3f}{'   MISSED' * is_missed}" if target else ""
            print(f"{label:<52}{figure:8.3f}{verdict}", flush=True)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
