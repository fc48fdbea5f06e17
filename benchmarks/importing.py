"""Times `import` against writing the same files with fsync and indexing them.

python benchmarks/importing.py [--records 10000] [--rounds 3]

A slow disk flatters the ratio, since both sides wait for fsync. The CPU ratio is what an instant disk would give.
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


def since(start=(0, 0)):
    """Seconds on the clock, and of CPU here and in finished children."""
    return time.perf_counter() - start[0], sum(os.times()[:4]) - start[1]


def run(*arguments, cwd=None):
    started = since()
    done = subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True, cwd=cwd)
    return since(started), done.stdout


def baseline(files, folder):
    started = since()
    folder.mkdir()
    for name, data in files.items():
        with open(folder / name, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    run("--dir", folder, "index")
    return since(started)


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
        wall, cpu = (statistics.median(a[n] / b[n] for a, b in zip(seconds, floor, strict=True)) for n in (0, 1))
        median = statistics.median(pair[0] for pair in seconds)
        target = f"  (target: under {TARGET})" if label.startswith("import") else ""
        print(f"{label:48}{median:7.2f} s {wall:6.2f}x  CPU {cpu:5.2f}x{target}")


if __name__ == "__main__":
    main()
