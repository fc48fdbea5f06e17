"""Whether a set split over three layers is recalled as well as in one folder: python benchmarks/layered_recall.py DATA

recall_data.py describes the data folder. The exit code is 1 when a target is missed.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import recall_data as data

from flyto_memory import FileStore, LayeredStore

LAYERS = ("project", "team", "org")
TOLERANCE = 0.02
# Each gives the layer of the memory at a position. In the skewed split, one layer's own word counts would mislead.
SPLITS = {
    "even": lambda position, count: position % 3,
    "5/15/80%": lambda position, count: (position >= 0.05 * count) + (position >= 0.2 * count),
}
FIGURES = {
    "search: recall@5": (data.search, data.recall),
    "find_relevant: hit@5": (data.find_relevant, data.hit),
    "find_relevant: precision": (data.find_relevant, data.precision),
}


def split(corpus, layer_at, root):
    with FileStore(corpus.folder) as store:
        paths = sorted(entry.path for entry in store.list())
    for position, path in enumerate(paths):
        target = root / LAYERS[layer_at(position, len(paths))] / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(corpus.folder / path, target)
    return LayeredStore(**{layer: FileStore(root / layer) for layer in LAYERS})


def layered_answers(corpora, layer_at, asks):
    results = {ask: [] for ask in asks}
    for corpus in corpora:
        with tempfile.TemporaryDirectory() as root, split(corpus, layer_at, Path(root)) as store:
            for ask in asks:
                results[ask] += [(question, ask(store, question.text)) for question in corpus.questions]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        sets = data.load(parser.parse_args().data, Path(scratch))
        print(f"{'':<46}{'one folder':>10}{''.join(f'{name:>10}' for name in SPLITS)}{'most apart':>12}")
        for name, corpora in sets.items():
            # Only the coding prompts are labelled for what should and should not be shown.
            asks = [data.search, data.find_relevant] if name == "coding" else [data.search]
            runs = [{ask: data.answers(corpora, ask) for ask in asks}]
            runs += [layered_answers(corpora, layer_at, asks) for layer_at in SPLITS.values()]
            for label, (ask, measure) in FIGURES.items():
                if ask in asks:
                    figures = [measure(run[ask]) for run in runs]
                    gap = max(abs(figure - figures[0]) for figure in figures)
                    missed |= gap > TOLERANCE
                    cells = "".join(f"{figure:>10.3f}" for figure in figures)
                    verdict = f"target {TOLERANCE}{'   MISSED' * (gap > TOLERANCE)}"
                    print(f"{f'{name}, {label}':<46}{cells}{gap:>12.3f}   {verdict}", flush=True)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
