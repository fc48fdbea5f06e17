"""What a tool event that recalls nothing costs, beside `python -c pass` in the same run.

python benchmarks/tool_hook_speed.py [--sizes 1000 10000] [--runs 41]

Every memory cites or declares commands, files and errors, so that the tables are as full as they get. Each figure is
the median of alternating runs, in elapsed time and in CPU time. The exit code is 1 when a target is missed.
"""

import argparse
import compileall
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE, STDOUT

from synthetic import Language

import flyto_memory

COMMAND = str(Path(sys.executable).with_name("flyto-memory"))
TARGET = 3.0
PROGRAMS = ("git commit", "git push", "npm run", "make", "docker compose", "cargo build", "pytest")
FAILURE = "".join(
    f'  File "src/shop/step_{n}.py", line {n}, in handle_{n}\n    total += price(item)\n' for n in range(30)
)
EVENTS = {
    "before a command": ("PreToolUse", "Bash", {"command": "cd src && npm run lint 2>&1 | tail -20"}, {}),
    "after a command": ("PostToolUse", "Bash", {"command": "git status -sb"}, {"tool_response": {"stdout": "## main"}}),
    "after a read": ("PostToolUse", "Read", {"file_path": "src/shop/basket.py"}, {}),
    "after an error": ("PostToolUseFailure", "Bash", {"command": "pytest -q"}, {"error": FAILURE + "KeyError: 'sku'"}),
}


def write_folder(folder, size):
    language, chance = Language(), random.Random(1)
    language.write_folder(folder, size)
    for number, path in enumerate(sorted(folder.iterdir())):
        one, two, three = (f"{word}{number}" for word in language.text(3).split())
        command, file, error = f"{chance.choice(PROGRAMS)} {one}", f"src/{two}/{three}.py", f"cannot open {one} {two}"
        text = path.read_text(encoding="utf-8")
        if number % 2:
            text += f'\nRun `{command}` after changing `{file}`, or it says "{error}".\n'
        else:
            triggers = f'commands: ["{command}"]\npaths: ["src/{two}/**"]\nerrors: ["{error}"]\n'
            text = text.replace("type: project\n", f"type: project\n{triggers}")
        path.write_text(text, encoding="utf-8")


def run(*command, stdin=""):
    """The elapsed seconds, the CPU seconds and the output."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True) as process:
        with process.stdin:
            process.stdin.write(stdin)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, output


def hook(name, tool, given, fields):
    event = {"hook_event_name": name, "session_id": "one", "cwd": os.getcwd(), "tool_name": tool, "tool_input": given}
    return run(COMMAND, "hook", "claude-code", stdin=json.dumps({**event, **fields}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--runs", type=int, default=41)
    arguments, missed = parser.parse_args(), False
    compileall.compile_dir(Path(flyto_memory.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, FLYTO_HOME=f"{scratch}/home")
        os.environ.pop("FLYTO_MEMORY_DIR", None)
        os.chdir(scratch)
        for size in arguments.sizes:
            write_folder(folder := Path(scratch, f"memory-{size}"), size)
            run(COMMAND, "link", str(folder))
            run(COMMAND, "search", "x")
            hook("UserPromptSubmit", "", {}, {"prompt": "ok"})
            print(f"{size:,} memories", flush=True)
            for label, event in EVENTS.items():
                pairs = [(run(sys.executable, "-c", "pass"), hook(*event)) for _ in range(arguments.runs)]
                if any(ours[2] for _, ours in pairs):
                    raise SystemExit(f"{label}: the hook said something, so this is no measure of a quiet call")
                floor, ours = ([statistics.median(p[side][at] for p in pairs) for at in (0, 1)] for side in (0, 1))
                ratio = ours[0] / floor[0]
                missed |= ratio > TARGET
                figures = f"{ours[0] * 1000:6.1f} ms  ratio {ratio:.2f}  in CPU time {ours[1] / floor[1]:.2f}"
                print(f"  {label:18}{figures}  target {TARGET:g}{'  MISSED' * (ratio > TARGET)}", flush=True)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
