"""Watches a folder's detached worker."""

import time
from pathlib import Path

from flyto_memory.workspace.background import queue


def is_idle(folder):
    """Whether no job is queued or running."""
    return not any(
        path.name == queue.CLAIM or path.suffix == ".json" for path in Path(queue.queue_of(folder)).glob("*")
    )


def wait_until_idle(folder):
    give_up = time.monotonic() + 120
    while not is_idle(folder):
        assert time.monotonic() < give_up
        time.sleep(0.05)
