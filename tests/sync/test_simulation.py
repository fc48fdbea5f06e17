import os
import subprocess
import sys
from pathlib import Path

import pytest

SIMULATION = Path(__file__).parents[2] / "benchmarks" / "sync_simulation.py"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the simulation forks")
@pytest.mark.parametrize(("seed", "policy"), list(enumerate(["local", "server", "merge", "fail"])))
def test_four_machines_lose_nothing(seed, policy):
    # Between them, the four seeds kill a sync at each of its steps.
    command = [sys.executable, SIMULATION, "--operations=40", "--stride=4", f"--seed={seed}", f"--policy={policy}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 faults" in done.stdout and "steps killed in turn" in done.stdout
