"""How often `Conversation.context` shows or points to a relevant memory, and at what size.

python benchmarks/context_quality.py DATA

DATA/coding holds memory folders, and prompts.jsonl with each prompt's folder, kind and relevant files.
"""

import argparse
import json
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from flyto_memory import Conversation, FileStore, with_freshness


def measure(store, case):
    """The context for a prompt that opens a conversation, and whether it shows, or points to, a relevant memory."""
    text = Conversation(store).context(case["prompt"])
    shown = set(re.findall(r'(?m)^<memory name="[^"]*" path="([^"]*)"', text))
    pointers = text.partition("<memory-pointers>")[2]
    pointed = any(f"({path})" in pointers or f"\n- {path[:-3]}:" in pointers for path in case["relevant"])
    return {**case, "size": len(text), "shown": not shown.isdisjoint(case["relevant"]), "pointed": pointed}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    coding = parser.parse_args().data / "coding"
    if not (coding / "prompts.jsonl").is_file():
        parser.error(f"{coding / 'prompts.jsonl'} does not exist")
    cases = [json.loads(line) for line in (coding / "prompts.jsonl").read_text("utf-8").splitlines() if line.strip()]
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sorted({case["folder"] for case in cases}):
            copy = shutil.copytree(coding / folder, Path(scratch, folder), copy_function=shutil.copyfile)
            copy.chmod(0o700)
            with FileStore(copy, with_freshness()) as store:
                results += [measure(store, case) for case in cases if case["folder"] == folder]

    def mean(rows, value):
        return statistics.fmean(map(value, rows))

    answerable = [row for row in results if row["relevant"]]
    reached = mean(answerable, lambda row: row["shown"] or row["pointed"])
    size = mean(results, lambda row: row["size"])
    acknowledgements = [row for row in results if row["kind"] == "ack"]
    noisy = sum(row["size"] > 0 for row in acknowledgements)
    print(f"shown or pointed to          {reached:.3f} of {len(answerable)} prompts   target: at least 0.85")
    print(f"  shown                      {mean(answerable, lambda row: row['shown']):.3f}")
    print(f"mean size                    {size:,.0f} characters over {len(results)} prompts   target: under 2,500")
    print(f"  with a relevant memory     {mean(answerable, lambda row: row['size']):,.0f}")
    print(f"acknowledgements not empty   {noisy} of {len(acknowledgements)}   target: 0")
    for kind in sorted({row["kind"] for row in results}):
        rows = [row for row in results if row["kind"] == kind]
        hits = [row["shown"] or row["pointed"] for row in rows if row["relevant"]]
        found = f", {sum(hits)} of {len(hits)} reached" if hits else ""
        print(f"  {kind:11} {len(rows):3} prompts, {mean(rows, lambda row: row['size']):5,.0f} characters{found}")
    return 0 if reached >= 0.85 and size < 2500 and not noisy else 1


if __name__ == "__main__":
    raise SystemExit(main())
