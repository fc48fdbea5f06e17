"""Runs git in the repository that we name, whichever one the environment points at."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from flyto_memory.core.authors import Author, author_from
from flyto_memory.folder.programs import find_program

# Inside a git hook, these point at the repository that runs the hook.
INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"),
    *("GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS"),
)
_BRACKETS = str.maketrans("", "", "<>")

Ask = Callable[..., str | None]
"""A function like `ask_git`."""


def ask_git(where: str, *arguments: str, seconds: float = 30) -> str | None:
    """What git prints when run in the folder `where`. None when it fails, is missing or takes too long."""
    if (git := find_program("git")) is None:
        return None
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    # A repository's own settings could name any program as its file monitor.
    command = [git, "-C", where, "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=seconds, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)


def own_identity(where: str, ask: Ask = ask_git) -> Author:
    """The user's git identity as seen from the folder `where`, and the machine: git's flyto.machine, or the host."""
    import platform

    wanted = r"^(user\.(name|email)|flyto\.machine)$"
    where = where if os.path.isdir(where) else os.path.abspath(os.sep)
    printed = ask(where, "config", "-z", "--get-regexp", wanted, seconds=5) or ""
    values = {key: value for key, _, value in (item.partition("\n") for item in printed.split("\0"))}
    name, email = (
        (os.environ.get(f"GIT_AUTHOR_{key.upper()}") or values.get(f"user.{key}", "")).translate(_BRACKETS)
        for key in ("name", "email")
    )
    person = f"{name} <{email}>" if email else name
    return author_from([person, values.get("flyto.machine") or platform.node().partition(".")[0]]) or Author()
