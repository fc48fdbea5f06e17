"""The log of what went wrong where nobody was watching: in hooks and in the detached worker. `doctor` shows it."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.core.secrets.scan import mask
from flyto_memory.folder.paths import flyto_home, make_home

_MOST_BYTES = 64 * 1024
_RECENT_SECONDS = 7 * 24 * 3600


class Failure(NamedTuple):
    time: float
    where: str
    reason: str


def log_path() -> str:
    return flyto_home("failures.log")


def record(where: str, error: BaseException | str) -> None:
    """Logs a failure, and never raises. Of an unknown error it keeps only the class: the message may hold a prompt."""
    reason = str(error) if isinstance(error, str | FlytoMemoryError | OSError) else type(error).__name__
    line = json.dumps(Failure(time.time(), where, mask(reason)[:500])) + "\n"
    with contextlib.suppress(OSError):
        make_home()
        with open(log_path(), "a", encoding="ascii") as file:
            file.write(line)
            full = file.tell() > _MOST_BYTES
        if full:
            os.replace(log_path(), log_path() + ".1")


def recent() -> list[Failure]:
    """The failures of the last week, oldest first."""
    failures = []
    for path in (log_path() + ".1", log_path()):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, TypeError):
                    if (failure := Failure(*json.loads(line))).time > time.time() - _RECENT_SECONDS:
                        failures.append(failure)
    return failures


def clear() -> None:
    for path in (log_path() + ".1", log_path()):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
