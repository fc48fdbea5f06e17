"""Queues work for a folder's detached worker, and starts one when none is running."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Mapping
from typing import Any

from flyto_memory.core.entry import revision_of
from flyto_memory.folder.paths import flyto_home, make_home

DEADLINE_SECONDS = 300
# The worker touches its claim this often. One that has not been touched for several beats is a dead worker's.
BEAT_SECONDS = 1.0
_STALE_SECONDS = 15.0
CLAIM = "claim"


def queue_of(folder: str) -> str:
    return flyto_home("jobs", revision_of(os.fsencode(os.path.realpath(folder)))[:16])


def request(folder: str, job: str, payload: Mapping[str, Any] | None = None, *, cwd: str | None = None) -> None:
    """Queues the job "index", "capture" or "sync", unless an equal one is waiting. It never raises and never waits.

    With `cwd`, the job works on that project and its layers. Without, it works on `folder` alone.
    """
    queue = queue_of(folder)
    data = json.dumps({"job": job, "folder": folder, "cwd": cwd and os.path.abspath(cwd), "payload": payload or {}})
    try:
        make_home()
        os.makedirs(queue, exist_ok=True)
        draft = os.path.join(queue, f"{os.urandom(6).hex()}.tmp")
        with open(draft, "w", encoding="ascii") as file:
            file.write(data)
        os.replace(draft, os.path.join(queue, f"{revision_of(data.encode())[:16]}.json"))
        if claim(queue):
            _spawn(queue)
    except OSError as error:
        from flyto_memory.workspace.background.failures import record

        record(f"{job} request", error)


def claim(queue: str) -> bool:
    """Whether the caller may start, or go on as, the queue's worker."""
    path = os.path.join(queue, CLAIM)
    with contextlib.suppress(FileNotFoundError):
        if abs(time.time() - os.stat(path).st_mtime) > _STALE_SECONDS:
            os.unlink(path)
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def _spawn(queue: str) -> None:
    # -P keeps the current directory off the import path: a checked-out repository must not supply our code.
    command = [sys.executable, "-P", "-m", "flyto_memory.workspace.background.worker", queue]
    if sys.platform == "win32":
        import subprocess

        flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
        null = subprocess.DEVNULL
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, creationflags=flags)
    else:
        # posix_spawn spares importing subprocess. The child forks once more, so it is reaped here at once.
        actions = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
        shell = ["/bin/sh", "-c", '"$@" &', "sh", *command]
        os.waitpid(os.posix_spawn(shell[0], shell, os.environ, file_actions=actions, setsid=True), 0)
