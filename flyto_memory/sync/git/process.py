"""Runs git so that it never prompts, never outlives the deadline, and never touches the caller's repository."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from flyto_memory.core.errors import ConfigError, SyncError
from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.git import INHERITED
from flyto_memory.folder.processes import kill_tree
from flyto_memory.folder.programs import find_program
from flyto_memory.sync.git.launcher import Launcher, has_pipes, launch
from flyto_memory.sync.remote import Deadline

# With no terminal either, ssh cannot ask for a passphrase or about a host key. GIT_ASKPASS stays, since CI systems and
# editors answer through it; SSH_ASKPASS, which git falls back on, is a dialog.
_SILENT = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_SKELETON = {"config": b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n", "HEAD": b"ref: refs/heads/main\n"}
# Before this, git ignores settings in the environment. The manual asks for 2.32, which can also repack in steps.
_OLDEST = (2, 31)
_recent_enough: set[str] = set()
_importing = threading.Lock()

Settings = Sequence[tuple[str, str]]


class Outcome(NamedTuple):
    code: int
    out: str
    error: str


def make_repository(directory: str) -> None:
    """Makes `directory` a bare repository, in the one format that every git reads, whatever the user's defaults."""
    for name in ("objects", "refs"):
        os.makedirs(os.path.join(directory, name), exist_ok=True)
    for name, data in _SKELETON.items():
        if not os.path.exists(os.path.join(directory, name)):
            replace_file(os.path.join(directory, name), data)


def _git_class(program: str) -> Any:
    """Imports GitPython's `Git`. As it loads, it runs whichever `git` it finds, and fails if there is none."""
    with _importing:
        wanted = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": find_program("git") or program}
        added = {} if "git" in sys.modules else {name: wanted[name] for name in wanted.keys() - os.environ.keys()}
        os.environ.update(added)
        try:
            from git.cmd import Git
        finally:
            for name in added:
                del os.environ[name]
    return Git


class GitProcess:
    """Runs `program` in the folder `where`. `name` is what a missed deadline blames."""

    def __init__(
        self,
        program: str,
        where: str,
        deadline: Deadline,
        name: str,
        settings: Settings = (),
        *,
        askpass: bool = True,
        launcher: Launcher | None = None,
    ) -> None:
        # A launcher's git may be in a sandbox, and nowhere on this machine.
        found = find_program(program) or (program if launcher else None)
        if found is None:
            raise SyncError(f"cannot sync, because {program} was not found; install git, or set sync.git to its path")
        self._program = found
        self._where, self._launcher = where, launcher
        self._deadline = deadline
        self._name = name
        self._settings = settings
        self._silent = _SILENT if askpass else {**_SILENT, "GIT_ASKPASS": ""}

    def check_version(self, directory: str) -> None:
        """Raises for a git that is too old. A note in `directory` spares asking the same program at each sync."""
        if self._launcher:
            self._refuse_old()
            return
        status, note = os.stat(self._program), os.path.join(directory, "git-checked")
        stamp = f"{self._program!a} {status.st_size} {status.st_mtime_ns}"
        with contextlib.suppress(OSError), open(note, "rb") as file:
            if file.read() == stamp.encode():
                return
        if stamp not in _recent_enough:
            self._refuse_old()
            _recent_enough.add(stamp)
        with contextlib.suppress(OSError), open(note, "wb") as draft:
            draft.write(stamp.encode())

    def _refuse_old(self) -> None:
        found = re.search(r"(\d+)\.(\d+)[.\d]*", self.run("version").out)
        if found and (int(found[1]), int(found[2])) < _OLDEST:
            raise SyncError(
                f"sync needs git 2.32 or later, and {self._program} is {found[0].rstrip('.')}; "
                "upgrade it, or set sync.git to the path of a newer one"
            )

    def _environment(self, settings: Settings) -> dict[str, str]:
        """In the environment, a URL or a token is in no file and no argument list, and can never be an option."""
        count, settings = os.environ.get("GIT_CONFIG_COUNT", ""), [*self._settings, *settings]
        first = int(count) if count.isdecimal() else 0
        environment = {**self._silent, "GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            environment.update({f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value})
        return environment

    @contextlib.contextmanager
    def start(
        self, *arguments: str, stdin: int | None = None, settings: Settings = ()
    ) -> Iterator[subprocess.Popen[bytes]]:
        """The process, which is killed with all its children if it is still running at the end."""
        command, environment = [self._program, *arguments], self._environment(settings)
        if self._launcher:
            process = launch(self._launcher, command, self._where, environment, stdin)
        else:
            # GitPython ends the process when it loses this handle.
            handle = self._execute(command, environment, stdin)
            process = handle.proc
        try:
            if not has_pipes(process) or (stdin and not process.stdin):
                raise ConfigError("the launcher must give git pipes of bytes for its input, output and errors")
            yield process
        finally:
            if process.returncode is None:
                kill_tree(process.pid)
                # A launcher may have started no group of processes.
                process.kill()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(OSError):
                    stream.close()
            process.wait()

    def _execute(self, command: list[str], environment: dict[str, str], stdin: int | None) -> Any:
        git = _git_class(self._program)(self._where)
        from git.exc import GitCommandNotFound

        inherited = [name for name in INHERITED if name in os.environ]
        # GitPython can only add to the environment.
        if sys.platform == "win32":
            environment.update(dict.fromkeys(inherited, ""))
        elif inherited:
            command = ["/usr/bin/env", *(f"-u{name}" for name in inherited), *command]
        try:
            return git.execute(command, as_process=True, istream=stdin, env=environment, start_new_session=True)
        except GitCommandNotFound:
            raise SyncError(f"cannot run {self._program}; install git, or set sync.git to its path") from None

    def run(
        self,
        *arguments: str,
        meanwhile: Callable[[], None] | None = None,
        settings: Settings = (),
        lines: Iterable[str] | None = None,
    ) -> Outcome:
        """Runs git to its end. `settings` hold for this command alone, and `lines` are its input."""
        given = None if lines is None else "".join(f"{line}\n" for line in lines).encode()
        with self.start(*arguments, stdin=None if given is None else subprocess.PIPE, settings=settings) as process:
            if meanwhile:
                meanwhile()
            try:
                out, error = process.communicate(given, timeout=self._deadline.left)
            except subprocess.TimeoutExpired:
                raise self._deadline.missed(self._name) from None
        return Outcome(process.returncode, os.fsdecode(out), error.decode(errors="replace"))
