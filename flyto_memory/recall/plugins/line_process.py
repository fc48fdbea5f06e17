"""A child process that answers each line with one line, and can never block its caller."""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import IO

from flyto_memory.folder.processes import kill_tree
from flyto_memory.recall.plugins.call_context import PartFailed

Launcher = Callable[[Sequence[str]], "subprocess.Popen[bytes]"]
"""Starts `argv` with pipes for its standard input and output."""

_LONGEST_LINE = 65_536
_GRACE_SECONDS = 0.5


class NoReply(PartFailed):
    """The process is alive and silent."""


class OutOfStep(PartFailed):
    """The process said more than it was asked, so its earlier replies may have belonged to other requests."""


def _launch(argv: Sequence[str], cwd: str | None) -> subprocess.Popen[bytes]:
    # Python holds back what it prints to a pipe, and would wait for the next request with its reply unsent.
    environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    return subprocess.Popen(
        argv, stdin=pipe, stdout=pipe, stderr=null, cwd=cwd, env=environment, start_new_session=True
    )


class LineProcess:
    """One running child. Threads read and write its pipes, which have no time-out that works on every system."""

    def __init__(self, argv: Sequence[str], cwd: str | None, launcher: Launcher | None) -> None:
        try:
            process = launcher(argv) if launcher else _launch(argv, cwd)
        except (OSError, ValueError) as error:
            raise PartFailed(f"cannot start {argv[0]}: {getattr(error, 'strerror', None) or 'bad command'}") from None
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.Queue[bytes] = queue.Queue(maxsize=8)
        self._process, self._owner = process, os.getpid()
        self._stop = weakref.finalize(self, _stop, process, self._requests, self._owner, launcher is None)
        if process.stdin is None or process.stdout is None:
            self._stop()
            raise PartFailed("the launcher must give the process pipes for its input and output")
        threading.Thread(target=_write, args=(process.stdin, self._requests), daemon=True).start()
        threading.Thread(target=_read, args=(process.stdout, self._replies), daemon=True).start()

    @property
    def is_usable(self) -> bool:
        """False once it has ended, and in a forked child, which has the pipes but not the threads."""
        return self._owner == os.getpid() and self._process.poll() is None

    def check_silent(self) -> None:
        with contextlib.suppress(queue.Empty):
            if self._replies.get_nowait():
                raise OutOfStep("the process wrote more than one line for a request")
            self._replies.put(b"")

    def ask(self, line: bytes, seconds: float) -> bytes:
        self.check_silent()
        self._requests.put(line + b"\n")
        try:
            reply = self._replies.get(timeout=max(seconds, 0))
        except queue.Empty:
            raise NoReply("the process did not reply in time") from None
        if not reply:
            raise PartFailed("the process ended without a reply")
        return reply

    def stop(self, *, gently: bool = False) -> None:
        """Ends and reaps it. `gently` first closes its input and gives it a moment to finish."""
        if gently and self.is_usable:
            self._requests.put(b"")
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        self._stop()


def _write(pipe: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(OSError, ValueError), pipe:
        while line := requests.get():
            pipe.write(line.decode() if hasattr(pipe, "encoding") else line)  # type: ignore[arg-type]
            pipe.flush()


def _read(pipe: IO[bytes], replies: queue.Queue[bytes]) -> None:
    """An empty reply stands for the end. A process that floods the queue is no longer listened to."""
    with contextlib.suppress(queue.Full):
        with contextlib.suppress(OSError, ValueError), pipe:
            while line := pipe.readline(_LONGEST_LINE):
                if line.strip():
                    replies.put_nowait(line)
        replies.put_nowait(b"")


def _stop(process: subprocess.Popen[bytes], requests: queue.SimpleQueue[bytes], owner: int, has_group: bool) -> None:
    if owner != os.getpid():
        return
    requests.put(b"")
    if has_group:
        kill_tree(process.pid)
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        process.kill()
        process.wait(5)
