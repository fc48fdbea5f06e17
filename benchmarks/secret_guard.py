"""Sets the secret guard beside Kingfisher, on invented keys and on text that should hold none.

pip install kingfisher-secret-scanner
unshare -rn python benchmarks/secret_guard.py NOTES [--other FOLDER]... [--show]

Kingfisher only scans: nothing here validates or revokes a key, and `unshare` takes the network away. Exits with 1 if
the guard catches fewer keys than Kingfisher, or finds anything in the markdown files under NOTES.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from kingfisher_sdk import Rules, Scanner
from secret_samples import CONTEXTS, FORMATS, invent, written

from flyto_memory.core.secrets.scan import find_secrets

Scan = Callable[[str], list[str]]
TEXT_FILES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".pm", ".sh", ".md", ".rst", ".yml", ".yaml", ".toml", ".conf")
LARGEST_FILE = 200_000


def guard(text: str) -> list[str]:
    return [text[finding.start : finding.end] for finding in find_secrets(text)]


def kingfisher(confidence: str) -> Scan:
    scanner = Scanner(Rules(confidence=confidence, cache=False))
    return lambda text: [finding.secret for finding in scanner.scan(text) if finding.visible]


def caught(scan: Scan, seed: int) -> set[tuple[str, str]]:
    """The formats and contexts in which the scanner reports a part of the key, as written or as decoded."""
    generator, hits = random.Random(seed), set()
    for variable, form in FORMATS.items():
        for context in CONTEXTS:
            key = invent(form, generator)
            text, spelt = written(context, variable, key)
            if any(found in key or key in found or spelt in found for found in scan(text)):
                hits.add((variable, context))
    return hits


def alarms(scanners: dict[str, Scan], title: str, paths: Iterable[Path], *, show: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    files = size = 0
    for path in paths:
        text = path.read_text(encoding="utf-8", errors="replace")
        files, size = files + 1, size + len(text)
        for name, scan in scanners.items():
            found = scan(text)
            counts[name] += len(found)
            if show and name == "guard":
                for secret in found:
                    start = text.find(secret)
                    print(f"  {path.name}: {text[max(start - 40, 0) : start + min(len(secret), 50)]!r}")
    print(f"{title}: {files:,} files, {size / 1e6:.1f} MB; findings:", *(f"{n} {counts[n]};" for n in scanners))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path, help="a folder of real notes with no secret in them")
    parser.add_argument("--other", type=Path, action="append", default=[], help="a folder of code and docs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print the guard's misses, and what it finds in the files")
    arguments = parser.parse_args()
    notes = sorted(arguments.notes.rglob("*.md"))
    if not notes:
        parser.error(f"{arguments.notes} holds no markdown file")
    scanners = {"guard": guard, "kingfisher": kingfisher("medium"), "kingfisher-low": kingfisher("low")}

    hits = {name: caught(scan, arguments.seed) for name, scan in scanners.items()}
    print(f"{len(FORMATS)} formats in {len(CONTEXTS)} contexts".ljust(30), *(name.rjust(15) for name in hits))
    for context in CONTEXTS:
        print(context.ljust(30), *(f"{sum(at == context for _, at in found):15}" for found in hits.values()))
    print(f"all {len(FORMATS) * len(CONTEXTS):,}".ljust(30), *(f"{len(found):15}" for found in hits.values()))
    theirs = hits["kingfisher"] | hits["kingfisher-low"]
    print("caught by Kingfisher alone:", len(theirs - hits["guard"]))
    if arguments.show:
        print("missed:", *sorted({(name, at) for name in FORMATS for at in CONTEXTS} - hits["guard"]), sep="\n  ")

    false_alarms = alarms(scanners, "notes", notes, show=arguments.show)["guard"]
    for folder in arguments.other:
        paths = (path for path in sorted(folder.rglob("*")) if path.suffix in TEXT_FILES and path.is_file())
        alarms(scanners, str(folder), (p for p in paths if p.stat().st_size < LARGEST_FILE), show=arguments.show)
    sys.exit(bool(false_alarms) or len(hits["guard"]) < max(map(len, hits.values())))


if __name__ == "__main__":
    main()
