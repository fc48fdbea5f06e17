"""How well `find_for_action` does with no trigger fields: python benchmarks/action_quality.py DATA/coding

The folder holds memory folders and `tool-calls.jsonl`. Each row has `folder`, `kind` (command, file or error), some of
`command`, `path` and `output`, and the paths of the `relevant` and the `acceptable` memories. The exit code is 1 when a
target is missed.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from flyto_memory import FileStore

TARGETS = {"hit@3": 0.75, "precision": 0.92, "silence": 0.97}


def answered(data, rows, scratch):
    """Each row with the matches for its call."""
    for name in sorted({row["folder"] for row in rows}):
        shutil.copytree(data / name, scratch / name, copy_function=shutil.copyfile)
        (scratch / name).chmod(0o755)
        with FileStore(scratch / name) as store:
            for row in (row for row in rows if row["folder"] == name):
                yield row, store.find_for_action(**{key: row.get(key) for key in ("command", "path", "output")})


def figures(results):
    """Each figure as a count and its total."""
    paths = [(row, [match.entry.path for match in matches]) for row, matches in results]
    counted = {
        "hit@3": [bool({*found} & {*row["relevant"]}) for row, found in paths if row["relevant"]],
        "precision": [path in row["relevant"] + row.get("acceptable", []) for row, found in paths for path in found],
        "silence": [not found for row, found in paths if not row["relevant"]],
    }
    return {name: (sum(marks), len(marks)) for name, marks in counted.items()}


def say_mistakes(results):
    for row, matches in results:
        wrong = [m for m in matches if not row["relevant"] or m.entry.path not in row["relevant"] + row["acceptable"]]
        missed = row["relevant"] and not any(match.entry.path in row["relevant"] for match in matches)
        if wrong or missed:
            print(*(repr(row[key][:300]) for key in ("command", "path", "output") if row.get(key)))
            for line in [f"missed {row['relevant']}"] if missed else []:
                print("    " + line)
            for match in wrong:
                print(f"    gave {match.entry.path} {match.score:.2f} {match.reasons[0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--calls", type=Path, help="another file of calls about the same folders")
    parser.add_argument("--folder", help="only the calls about this folder")
    parser.add_argument("--mistakes", action="store_true", help="also print each call that was answered wrongly")
    given = parser.parse_args()
    lines = (given.calls or given.data / "tool-calls.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, filter(str.strip, lines)) if given.folder in (None, row["folder"])]
    with tempfile.TemporaryDirectory() as scratch:
        results = list(answered(given.data, rows, Path(scratch)))
    if given.mistakes:
        say_mistakes(results)
    for key in ("folder", "kind"):
        for value in sorted({row[key] for row in rows}):
            part = figures([result for result in results if result[0][key] == value])
            print(f"{value:<14}", *(f"{name} {count:>3}/{total:<5}" for name, (count, total) in part.items()))
    missed = False
    for name, (count, total) in figures(results).items():
        figure = count / max(total, 1)
        missed |= figure < TARGETS[name]
        print(f"{name:<14} {figure:.3f}   target {TARGETS[name]:.2f}{'   MISSED' * (figure < TARGETS[name])}")
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
