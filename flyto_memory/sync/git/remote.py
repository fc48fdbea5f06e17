"""One branch of a git repository as a `Remote`, through a bare repository of its own."""

from __future__ import annotations

import contextlib
import glob
import os
import subprocess
from collections.abc import Callable, Collection, Iterator, Sequence

from flyto_memory.core.errors import SyncError
from flyto_memory.sync.commits.objects import Damaged
from flyto_memory.sync.git.failures import lost_race, may_be_the_login, refused_login
from flyto_memory.sync.git.process import GitProcess, Outcome, make_repository
from flyto_memory.sync.git.pruning import Pruner, repository_on_disk
from flyto_memory.sync.git.token import Token
from flyto_memory.sync.remote import Deadline

REMOTE = "flyto"
# The user's own git settings hold for the transport, but not for these.
SETTINGS = (
    ("core.hooksPath", os.devnull),
    ("core.fsync", "loose-object"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("fetch.writeCommitGraph", "false"),
    ("fetch.prune", "false"),
    ("push.negotiate", "false"),
    ("repack.writeBitmaps", "false"),
)
_TIP = "refs/flyto/tip"
_FETCHING = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_LARGEST_BLOB = 16 * 1024 * 1024
# One folder in 256 stands for all: three files there mean several hundred loose objects.
_PACK_AT = 3
_PACK_SECONDS = 10


class GitRemote:
    remote_reads = False

    def __init__(
        self,
        git: GitProcess,
        directory: str,
        branch: str,
        deadline: Deadline,
        explain: Callable[[str], SyncError],
        token: Token | None,
        url: str,
    ) -> None:
        self._git = git
        self._directory = directory
        self._repository = f"--git-dir={directory}"
        self._branch = f"refs/heads/{branch}"
        self._deadline = deadline
        self._explain = explain
        self._token = token
        self._url = url
        self._fetched: str | None = None
        self._stack = contextlib.ExitStack()
        self._reader: subprocess.Popen[bytes] | None = None
        self._answered = False
        self._tip = os.path.join(directory, *_TIP.split("/"))
        os.makedirs(os.path.dirname(self._tip), exist_ok=True)
        make_repository(directory)

    def _clear_locks(self) -> None:
        """Whoever fetches holds the sync's own lock, so any of git's was left by a process that died."""
        for pattern in ("*.lock", "refs/*/*.lock"):
            for name in glob.glob(pattern, root_dir=self._directory):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(os.path.join(self._directory, name))

    def _call(self, *arguments: str, meanwhile: Callable[[], None] | None = None) -> Outcome:
        """Runs a command that talks to the remote. A token that is turned away in one form is sent in the other."""
        if self._token is None:
            return self._git.run(self._repository, *arguments, meanwhile=meanwhile)
        usual, other = self._token.forms()
        first = self._git.run(self._repository, *arguments, meanwhile=meanwhile, settings=self._token.settings(usual))
        if not (first.code and may_be_the_login(first.error + first.out)):
            return first
        second = self._git.run(self._repository, *arguments, settings=self._token.settings(other))
        if not (second.code and may_be_the_login(second.error + second.out)):
            self._token.remember(other)
            return second
        # The form that got past the login knows the real cause, such as a mistyped name.
        return second if refused_login(first.error) else first

    def fetch(self) -> str | None:
        self._fetched = self.fetch_from(REMOTE, self._branch)
        return self._fetched

    def fetch_from(self, source: str, ref: str) -> str | None:
        self._clear_locks()
        done = self._call("fetch", *_FETCHING, "--", source, f"+{ref}:{_TIP}")
        if done.code and "couldn't find remote ref" in done.error:
            self._answered = True
            return None
        if done.code:
            ours = ("bad object refs/flyto", "reference broken", "bad config", f"{self._directory}{os.sep}objects")
            if any(sign in done.error for sign in (*ours, f"not a git repository: '{self._directory}")):
                raise Damaged(f"{self._directory} is damaged")
            raise self._explain(done.error)
        self._answered = True
        try:
            with open(self._tip, encoding="ascii") as file:
                return file.read().strip()
        except FileNotFoundError:
            # Somebody ran git gc here, which packs the refs.
            found = self._git.run(self._repository, "rev-parse", "--verify", "--quiet", _TIP).out.strip()
        if not found:
            raise self._explain(done.error)
        return found

    def branches(self) -> dict[str, str]:
        """The tip of every branch of the repository, by name."""
        done = self._call("ls-remote", "--heads", "--", REMOTE)
        if done.code:
            raise self._explain(done.error)
        pairs = (line.partition("\trefs/heads/") for line in done.out.splitlines())
        return {name: tip for tip, found, name in pairs if found}

    def fetch_branches(self, names: Sequence[str]) -> None:
        """Gets the commits of other branches. No ref keeps them, so a purge drops them with the rest."""
        done = self._call("fetch", *_FETCHING, "--", REMOTE, *(f"refs/heads/{name}" for name in names))
        if done.code:
            raise self._explain(done.error)

    def move_branch(self, name: str, head: str | None, expected: str | None) -> bool:
        """Sets another branch to `head`, or deletes it, if it is still at `expected`."""
        ref = f"refs/heads/{name}"
        return self._push(head or "", f"--force-with-lease={ref}:{expected or ''}", ref=ref)

    @property
    def branch(self) -> str:
        return self._branch.removeprefix("refs/heads/")

    def load(self, ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        if self._reader is None:
            reader = self._git.start(self._repository, "cat-file", "--batch", stdin=subprocess.PIPE)
            self._reader = self._stack.enter_context(reader)
        ask, answer = self._reader.stdin, self._reader.stdout
        assert ask and answer
        for name in ids:
            try:
                ask.write(f"{name}\n".encode())
                ask.flush()
            except BrokenPipeError:
                return
            header = answer.readline().split()
            if len(header) == 3:
                size = int(header[2])
                # The start of a huge file is enough to refuse it by.
                data = answer.read(min(size, _LARGEST_BLOB) if header[1] == b"blob" else size)
                rest = size - len(data) + len("\n")
                while rest and (skipped := answer.read(min(rest, _LARGEST_BLOB))):
                    rest -= len(skipped)
                if not rest:
                    yield name, b"%s %d\0%s" % (header[1], size, data)

    def push(self, head: str, objects: Iterator[tuple[str, bytes]], meanwhile: Callable[[], None]) -> bool:
        """Pushes without force, so the remote takes only a descendant of its tip. Git finds the objects itself."""
        return self._push(head, meanwhile=meanwhile)

    def replace(self, head: str, objects: Iterator[tuple[str, bytes]]) -> bool:
        return self._push(head, f"--force-with-lease={self._branch}:{self._fetched or ''}")

    def _push(self, head: str, *force: str, meanwhile: Callable[[], None] | None = None, ref: str = "") -> bool:
        options = ("--porcelain", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        done = self._call("push", *options, *force, "--", REMOTE, f"{head}:{ref or self._branch}", meanwhile=meanwhile)
        if done.code and not lost_race(done.out + done.error):
            raise self._explain(done.error + done.out)
        return not done.code

    def sweep(self, replaced: Callable[[str], bool]) -> list[str]:
        if (repository := repository_on_disk(self._url)) is None:
            return [
                "the git host, which keeps the old commits until it collects garbage, and for good in any fork, tag "
                "or pull request that has them; ask it to remove them"
            ]
        obstacles = Pruner(self._git, repository).drop_replaced(self._branch, replaced)
        return [f"{obstacle} in {repository}; remove that, then purge again" for obstacle in obstacles]

    def keep_only(self, ids: Collection[str]) -> None:
        Pruner(self._git, self._directory).repack_only([_TIP, *ids])

    def close(self) -> None:
        self._stack.close()
        with contextlib.suppress(OSError, SyncError):
            loose = len(os.listdir(os.path.join(self._directory, "objects", "17")))
            if self._answered and loose >= _PACK_AT and self._deadline.left > _PACK_SECONDS:
                # Unlike gc, this drops no object, so the commits that only the state file names are safe.
                self._git.run(self._repository, "repack", "-d", "-q", "-n", "--geometric=2")
