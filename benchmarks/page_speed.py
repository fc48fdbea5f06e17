"""What the page's list and search cost at 100 and at 10,000 memories, beside `flyto-memory search` in a new process.

python benchmarks/page_speed.py [--sizes 100 10000] [--runs 31]

Each size has a real `flyto-memory ui`, asked over loopback. Each figure is the median elapsed time of alternating runs,
and every search has other words. The exit code is 1 when a target is missed.
"""

import argparse
import contextlib
import http.client
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from synthetic import Language

COMMAND = str(Path(sys.executable).with_name("flyto-memory"))
TARGET = 5.0


class Served:
    """A folder of `size` memories, with its page running."""

    def __init__(self, stack, folder, size, runs):
        language = Language()
        language.write_folder(folder, size)
        self.folder, self.queries, self.command = folder, language.prompts(folder, runs), [COMMAND, "--dir", folder]
        subprocess.run([*self.command, "index"], check=True, capture_output=True)
        process = subprocess.Popen(
            [*self.command, "ui", "--no-browser"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        stack.enter_context(process)
        stack.callback(process.terminate)
        self.address = urlsplit(process.stdout.readline().strip())
        self.base = self.get(self.address.path)[0].headers["location"]

    def get(self, path):
        with contextlib.closing(http.client.HTTPConnection(self.address.netloc)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply, reply.read()

    def rows(self, **query):
        reply, body = self.get(f"{self.base}?{urlencode(query)}")
        assert reply.status == 200 and b"data-row" in body, "the page listed no memory"

    def search_anew(self, query):
        assert subprocess.run([*self.command, "search", query], check=True, capture_output=True).stdout

    def edit_and_list(self, run):
        with open(self.folder / f"note-{run}.md", "a", encoding="utf-8") as file:
            file.write("One more line.\n")
        self.rows()


CASES = {
    "list": lambda served, run: served.rows(),
    "search": lambda served, run: served.rows(q=served.queries[run]),
    "flyto-memory search": lambda served, run: served.search_anew(served.queries[run]),
    "list after an edit": Served.edit_and_list,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100, 10_000])
    parser.add_argument("--runs", type=int, default=31)
    arguments = parser.parse_args()
    times = {(case, size): [] for case in CASES for size in arguments.sizes}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        os.environ.update(HOME=scratch, FLYTO_HOME=os.path.join(scratch, "home"))
        served = {size: Served(stack, Path(scratch, str(size)), size, arguments.runs) for size in arguments.sizes}
        # The edits come last, so that no other case pays for one.
        for cases in (list(CASES)[:-1], list(CASES)[-1:]):
            for run in range(arguments.runs):
                for case, size in ((case, size) for case in cases for size in served):
                    started = time.perf_counter()
                    CASES[case](served[size], run)
                    times[case, size].append(time.perf_counter() - started)
    median, (small, large) = {key: 1000 * statistics.median(each) for key, each in times.items()}, arguments.sizes
    print(f"{'':20}{small:>10,}{large:>13,}{'growth':>11}{'of the command':>16}")
    missed = False
    for case in CASES:
        growth, share = (
            median[case, large] / median[case, small],
            median[case, large] / median["flyto-memory search", large],
        )
        misses = case in ("list", "search") and (growth > TARGET or share >= 1)
        missed = missed or misses
        figures = f"{median[case, small]:10.1f} ms{median[case, large]:10.1f} ms{growth:8.2f}{share:16.2f}"
        print(f"{case:20}{figures}{'  MISSED' * misses}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
