"""Ends a child process together with whatever it started."""

from __future__ import annotations

import contextlib
import os
import sys


def kill_tree(pid: int) -> None:
    """For a child started with `start_new_session`. It may be a shell, whose own children would otherwise live on."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            import subprocess

            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            import signal

            os.killpg(pid, signal.SIGKILL)
