"""Runs git so that it never prompts, never outlives the deadline, and never touches the caller's repository."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from flyto_memory.core.errors import SyncError
from flyto_memory.folder.git import INHERITED
from flyto_memory.folder.processes import kill_tree
from flyto_memory.sync.remote import Deadline

# With no terminal either, ssh cannot ask for a passphrase or about a host key.
_SILENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_importing = threading.Lock()

Settings = Sequence[tuple[str, str]]


class Outcome(NamedTuple):
    code: int
    out: str
    error: str


def _git_class() -> Any:
    """Imports GitPython's `Git`. It normally refuses to load unless `git` is on PATH, and ours may be elsewhere."""
    with _importing:
        unset = "git" not in sys.modules and "GIT_PYTHON_REFRESH" not in os.environ and not shutil.which("git")
        if unset:
            os.environ["GIT_PYTHON_REFRESH"] = "quiet"
        try:
            from git.cmd import Git
        finally:
            if unset:
                del os.environ["GIT_PYTHON_REFRESH"]
    return Git


class GitProcess:
    """Runs `program` in the folder `where`. `name` is what a missed deadline blames."""

    def __init__(self, program: str, where: str, deadline: Deadline, name: str, settings: Settings = ()) -> None:
        found = shutil.which(program)
        if found is None:
            raise SyncError(f"cannot sync, because {program} was not found; install git, or set sync.git to its path")
        self._program = os.path.abspath(found)
        self._git = _git_class()(where)
        self._deadline = deadline
        self._name = name
        # In the environment, a URL or a token is in no file and no argument list, and can never be an option.
        count = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(count) if count.isdecimal() else 0
        self._environment = {**_SILENT, "GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            self._environment.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})

    @contextlib.contextmanager
    def start(self, *arguments: str, stdin: int | None = None) -> Iterator[subprocess.Popen[bytes]]:
        """The process, which is killed with all its children if it is still running at the end."""
        from git.exc import GitCommandNotFound

        command, environment = [self._program, *arguments], dict(self._environment)
        inherited = [name for name in INHERITED if name in os.environ]
        # GitPython can only add to the environment.
        if sys.platform == "win32":
            environment.update(dict.fromkeys(inherited, ""))
        elif inherited:
            command = ["/usr/bin/env", *(f"-u{name}" for name in inherited), *command]
        try:
            handle = self._git.execute(command, as_process=True, istream=stdin, env=environment, start_new_session=True)
        except GitCommandNotFound:
            raise SyncError(f"cannot run {self._program}; install git, or set sync.git to its path") from None
        process: subprocess.Popen[bytes] = handle.proc
        try:
            yield process
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(OSError):
                    stream.close()
            process.wait()

    def run(self, *arguments: str, meanwhile: Callable[[], None] | None = None) -> Outcome:
        with self.start(*arguments) as process:
            if meanwhile:
                meanwhile()
            try:
                out, error = process.communicate(timeout=self._deadline.left)
            except subprocess.TimeoutExpired:
                raise self._deadline.missed(self._name) from None
        return Outcome(process.returncode, os.fsdecode(out), error.decode(errors="replace"))
