import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compatibility import released

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not hasattr(os, "fork"), reason="the simulation forks")]
SIMULATION = Path(__file__).parents[2] / "benchmarks" / "sync_simulation.py"


def simulate(*arguments, env=None):
    return subprocess.run(
        [sys.executable, SIMULATION, *arguments], capture_output=True, text=True, timeout=900, env=env
    )


@pytest.mark.parametrize("seed", range(4))
def test_four_machines_leak_and_lose_nothing(seed):
    # Between them, the four seeds use each policy, and kill a sync at each of its steps.
    done = simulate("--operations=60", "--stride=4", f"--seed={seed}", "--log")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "60 operations, 0 faults" in done.stdout and "steps killed in turn" in done.stdout


def test_no_unapproved_text_leaves_a_marked_branch():
    done = simulate("--review", "--operations=80", "--stride=0", "--seed=2", "--log")
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(word in done.stdout for word in ("0 faults", "held for review", "approve", "reject"))


def test_it_finds_the_leaks_of_the_first_release():
    env = {**os.environ, "PYTHONPATH": str(released.source())}
    done = simulate("--operations=60", "--stride=0", "--seed=2", "--without=purge", env=env)
    assert done.returncode == 1 and re.search(r"invariant 8: machine \d sent", done.stdout), done.stdout + done.stderr
