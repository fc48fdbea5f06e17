"""Times `import` against writing the same files with fsync and indexing them.

python benchmarks/importing.py [--records 10000] [--rounds 3]

A slow disk flatters the ratio, since both sides wait for fsync. Set TMPDIR to a RAM disk for the hardest case.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 3
COMMAND = [sys.executable, "-m", "flyto_memory"]


def write_records(path, count):
    """Made-up notes of 40 to 120 words, whose frequencies fall off as in prose."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(3, 9))) for _ in range(8000)]
    pool = chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=200_000)

    def text(length):
        return " ".join(chance.choices(pool, k=length))

    with open(path, "w") as file:
        for number in range(count):
            body = f"{text(chance.randint(40, 120))}. See `{text(1)}_job` in src/part{number % 50}.py."
            record = {"id": number, "title": f"{text(3)} {number}", "summary": text(12), "body": body, "tags": text(1)}
            file.write(json.dumps(record) + "\n")


def run(*arguments, cwd=None):
    started = time.perf_counter()
    done = subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True, cwd=cwd)
    return time.perf_counter() - started, done.stdout


def baseline(files, folder):
    started = time.perf_counter()
    folder.mkdir()
    for name, data in files.items():
        with open(folder / name, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    return time.perf_counter() - started + run("--dir", folder, "index")[0]


def make_project(root):
    (root / "src").mkdir(parents=True)
    for number in range(50):
        (root / f"src/part{number}.py").write_text("def some_job():\n    pass\n" * 100)
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    times = {"write and index": [], "import": [], "import in a project, each record citing a file": [], "repeat": []}
    floor, plain, citing, repeat = times.values()
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            os.environ["FLYTO_HOME"] = str(scratch / "home")
            os.environ.pop("FLYTO_MEMORY_DIR", None)
            source, store = scratch / "records.jsonl", scratch / "store"
            write_records(source, options.records)
            plain.append(run("--dir", store, "import", source)[0])
            files = {path.name: path.read_bytes() for path in store.glob("*.md") if path.name != "MEMORY.md"}
            assert len(files) == options.records
            floor.append(baseline(files, scratch / "baseline"))
            seconds, said = run("import", source, cwd=make_project(scratch / "project"))
            assert said.startswith(f"Imported {options.records:,} "), said
            citing.append(seconds)
            seconds, said = run("--dir", store, "import", source)
            assert said.startswith("Imported 0 "), said
            repeat.append(seconds)
    print(f"{options.records:,} records, median of {options.rounds}")
    for label, seconds in times.items():
        ratio = statistics.median(own / base for own, base in zip(seconds, floor, strict=True))
        target = f"  (target: under {TARGET})" if label.startswith("import") else ""
        print(f"{label:48}{statistics.median(seconds):7.2f} s {ratio:6.2f}x{target}")


if __name__ == "__main__":
    main()
