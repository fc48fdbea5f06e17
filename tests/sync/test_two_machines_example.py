import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "two_machines.py"


def test_two_machines_sync_through_the_projects_branch():
    printed = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, check=True, timeout=600).stdout
    assert "the desktop has: ['Queue order']" in printed
    assert "Invoices go second.\nReminders go last." in printed
    assert printed.endswith("branches on the remote: flyto/memory\n")
