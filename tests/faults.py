"""Ways to make the disk fail, or the process die, at a chosen step."""

import contextlib
import errno
import os
import signal
from pathlib import Path
from unittest import mock

import pytest

_STEPS = ("replace", "unlink", "fsync", "link", "write")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


class Crash(BaseException):
    pass


@contextlib.contextmanager
def at_step(step, act, *, calls=_STEPS, repeat=False):
    """Calls `act` in place of the step-th disk operation, and with `repeat` of every later one."""
    count = 0

    def wrap(real):
        def call(*args, **kwargs):
            nonlocal count
            count += 1
            if count == step or (repeat and count > step):
                act()
            return real(*args, **kwargs)

        return call

    with contextlib.ExitStack() as stack:
        for name in calls:
            stack.enter_context(mock.patch.object(os, name, wrap(getattr(os, name))))
        yield


def crash():
    raise Crash


def disk_full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def in_child(action):
    """Runs `action` in a forked process, and returns its wait status."""
    pid = os.fork()
    if pid == 0:
        code = 1
        try:
            action()
            code = 0
        finally:
            os._exit(code)
    return os.waitpid(pid, 0)[1]


def killed_at(step, action):
    """Runs `action` in a process that gets SIGKILL at that step. False when it finished first."""

    def run():
        with at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
            action()

    status = in_child(run)
    assert os.WIFSIGNALED(status) or status == 0
    return os.WIFSIGNALED(status)


def stored(folder):
    """The bytes of every file but this machine's state."""
    files = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".flyto/")}
