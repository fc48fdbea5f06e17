"""Ends a child process together with whatever it started."""

from __future__ import annotations

import contextlib
import os
import signal
import sys


def kill_tree(pid: int) -> None:
    """Kills a child that was started with `start_new_session`, and its own children, as a shell may have."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            import subprocess

            # By its bare name, Windows would look for it in the current directory first.
            taskkill = os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            os.killpg(pid, signal.SIGKILL)
