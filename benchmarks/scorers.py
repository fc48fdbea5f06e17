"""Each scorer beside two baselines: python benchmarks/scorers.py DATA

recall_data.py describes the data folder. The semantic row downloads its model and embeds every memory, which takes
some minutes. The exit code is 1 when a target is missed.
"""

import argparse
import re
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import recall_data as data

from flyto_memory import (
    BM25Scorer,
    CompositeScorer,
    EmbeddingScorer,
    FileStore,
    SubstringScorer,
    TextScorer,
    with_scorer,
)

HIT, GATED_HIT, PRECISION, SILENCE = "coding hit@5", "gated hit@5", "precision", "silence"


def words(text):
    return re.findall(r"\w+", text.lower())


def header_overlap(entries, questions):
    """Ranks by how many of the query's words are in the name and description."""
    headers = {entry.path: set(words(f"{entry.name} {entry.description}".replace("_", " "))) for entry in entries}
    for question in questions:
        asked = set(words(question.text))
        shared = {path: len(asked & header) for path, header in headers.items()}
        yield question, sorted(filter(shared.get, shared), key=shared.get, reverse=True)[:5]


def stock_fts5(entries, questions):
    """SQLite's own BM25 with the porter stemmer, over all the text."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE notes USING fts5 (path UNINDEXED, text, tokenize='porter unicode61')")
        rows = [(e.path, " ".join([e.name, e.description, *e.tags, e.content])) for e in entries]
        db.executemany("INSERT INTO notes VALUES (?, ?)", rows)
        for question in questions:
            match = " OR ".join(f'"{word}"' for word in dict.fromkeys(words(question.text))) or '""'
            found = db.execute("SELECT path FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 5", [match])
            yield question, [path for (path,) in found]


def baseline_answers(corpora, ranker):
    results = []
    for corpus in corpora:
        with FileStore(corpus.folder) as store:
            results += ranker(store.list(), corpus.questions)
    return results


def measure(sets, ranker):
    """A baseline is a function, and has no gate."""
    row = {}
    for name, corpora in sets.items():
        if callable(ranker):
            results = baseline_answers(corpora, ranker)
        else:
            results = data.answers(corpora, data.search, with_scorer(ranker))
        if name != "coding":
            row[name] = data.recall(results)
            continue
        row[HIT] = data.hit(results)
        if not callable(ranker):
            gated = data.answers(corpora, data.find_relevant, with_scorer(ranker))
            row |= {GATED_HIT: data.hit(gated), PRECISION: data.precision(gated), SILENCE: data.silence(gated)}
    return row


def main():
    rankers = {
        "header overlap": header_overlap,
        "stock FTS5": stock_fts5,
        "bm25": BM25Scorer(),
        "text": TextScorer(),
        "substring": SubstringScorer(),
        "bm25 3, text 1": CompositeScorer([(BM25Scorer(), 3), (TextScorer(), 1)]),
        "semantic": EmbeddingScorer(),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=rankers, help="measure only this row; may be repeated")
    arguments = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        sets = data.load(arguments.data, Path(scratch))
        columns = [HIT, GATED_HIT, PRECISION, SILENCE] * ("coding" in sets) + [n for n in sets if n != "coding"]
        print(" " * 16 + "  ".join(columns) + "  seconds")
        for label in arguments.only or rankers:
            started = time.perf_counter()
            rows[label] = row = measure(sets, rankers[label])
            cells = [(f"{row[column]:.3f}" if column in row else "-").rjust(len(column)) for column in columns]
            print(f"{label:<16}{'  '.join(cells)}  {time.perf_counter() - started:7.0f}", flush=True)
    targets = {HIT: 0.94, GATED_HIT: 0.78, PRECISION: 0.70, "locomo by turn": 0.61}
    if "chinese" in rows.get("bm25", {}):
        targets["chinese"] = rows["bm25"]["chinese"]
    missed = False
    for column, figure in rows.get("semantic", {}).items():
        if column in targets:
            short = figure < targets[column]
            missed |= short
            print(f"semantic, {column:<20}{figure:.3f}   target {targets[column]:.3f}{'   MISSED' * short}")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
