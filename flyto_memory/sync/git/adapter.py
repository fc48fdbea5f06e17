"""`GitSyncAdapter`: sync through one branch of any git repository."""

from __future__ import annotations

import os
import re
from functools import cache, partial
from typing import Self

from flyto_memory.core.errors import ConfigError, SyncError
from flyto_memory.folder.checkout import EMBEDDED_BRANCH as EMBEDDED_BRANCH, find_checkout
from flyto_memory.folder.git import Ask, ask_git, own_identity
from flyto_memory.folder.programs import find_program
from flyto_memory.sync.git.addresses import Addresses, addresses_for, checked_url, remote_addresses
from flyto_memory.sync.git.failures import explain
from flyto_memory.sync.git.launcher import Launcher, takes_options
from flyto_memory.sync.git.process import GitProcess
from flyto_memory.sync.git.remote import REMOTE, SETTINGS, GitRemote
from flyto_memory.sync.git.token import Token
from flyto_memory.sync.git.tracking import refuse_tracked
from flyto_memory.sync.remote import AUTHOR, Deadline, without_credentials
from flyto_memory.sync.remote_adapter import DEADLINE_SECONDS, RemoteAdapter

_BAD_BRANCH = r"^$|^[-/]|^HEAD$|^@$|[/.]$|\.\.|//|@\{|(?:^|/)\.|\.lock(?:/|$)|[\x00-\x20\x7f~^:?*\[\\]"
_LOGIN_SETTINGS = r"^(core\.(sshcommand|askpass)$|credential\.|http\.|url\.)"


class GitSyncAdapter(RemoteAdapter):
    """`url` is any git URL or a path, used with the user's own credentials, or over HTTP with a `token`.

    A `shared` remote gets no memory of a private or local type. `deadline` is in seconds, for one whole sync.
    `launcher(argv, **options)` starts each git in place of `subprocess.Popen`, whose options it gets.
    """

    def __init__(
        self,
        url: str | os.PathLike[str],
        *,
        branch: str = "main",
        shared: bool = False,
        token: str | None = None,
        author: str = AUTHOR,
        git: str | os.PathLike[str] = "git",
        deadline: float = DEADLINE_SECONDS,
        launcher: Launcher | None = None,
    ) -> None:
        if launcher is not None:
            takes_options(launcher)
        self._launcher = launcher
        self._url = checked_url(url)
        if not isinstance(branch, str) or re.search(_BAD_BRANCH, branch):
            raise ConfigError(f"{branch!r} is not a branch name; choose one such as main or {EMBEDDED_BRANCH}")
        if not isinstance(author, str) or not re.fullmatch(r"[^<>\s\0][^<>\n\0]* <[^<>\s\0]+>", author):
            raise ConfigError(f'{author!r} is not an author; write it as "Name <address>"')
        if token is not None and not self._url.lower().startswith(("http://", "https://")):
            raise ConfigError("a token is sent only over HTTP; give an https:// URL, or no token")
        if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token.strip())):
            raise ConfigError("the token is empty, or holds spaces or characters that no token has; check its value")
        super().__init__(f"{without_credentials(self._url).rstrip('/')} ({branch})", shared=shared, deadline=deadline)
        self._branch = branch
        self._token = token and token.strip()
        self._author = author
        self._program = os.path.expanduser(git)
        self._project: str | None = None
        if launcher:
            self._signer = cache(partial(own_identity, ask=_asker(self._program, launcher)))

    @classmethod
    def embedded(
        cls,
        project: str | os.PathLike[str] = ".",
        *,
        remote: str = "origin",
        branch: str = EMBEDDED_BRANCH,
        token: str | None = None,
        author: str = AUTHOR,
        git: str | os.PathLike[str] = "git",
        deadline: float = DEADLINE_SECONDS,
        launcher: Launcher | None = None,
    ) -> Self:
        """Syncs through a branch of the project's own remote, which counts as shared. The checkout is never written."""
        url = remote_addresses(project, remote, _asker(os.path.expanduser(git), launcher)).fetch
        adapter = cls(
            url, branch=branch, shared=True, token=token, author=author, git=git, deadline=deadline, launcher=launcher
        )
        adapter._project = find_checkout(project).root
        return adapter

    def is_available(self) -> bool:
        return bool(self._launcher or find_program(self._program))

    def _connect(self, directory: str, deadline: Deadline) -> GitRemote:
        ask = _asker(self._program, self._launcher)
        addresses = addresses_for(self._project, self._url, ask) if self._project else Addresses(self._url, self._url)
        settings = [*self._project_settings(deadline), *SETTINGS, (f"remote.{REMOTE}.url", addresses.fetch)]
        name = self._name
        if addresses.push != self._url:
            settings.append((f"remote.{REMOTE}.pushurl", addresses.push))
            name += f" [pushurl {without_credentials(addresses.push)}]"
        token = Token(self._token, self._url, addresses, directory) if self._token else None
        logins = (re.match(r"[^/]*://[^/:@]*:(.+)@", url) for url in addresses)
        secrets = [*(token.secrets if token else ()), *(login[1] for login in logins if login)]

        def explained(output: str) -> SyncError:
            return explain(output, name, secrets=secrets, has_token=bool(token))

        git = GitProcess(
            self._program, directory, deadline, self._name, settings, askpass=not token, launcher=self._launcher
        )
        git.check_version(directory)
        return GitRemote(git, directory, self._branch, deadline, explained, token, addresses.push)

    def _git_in(self, folder: str, deadline: Deadline) -> GitProcess:
        return _reader(self._program, folder, deadline, self._launcher)

    def _project_settings(self, deadline: Deadline) -> list[tuple[str, str]]:
        """How the project's own clone logs in to its remote, such as an ssh key set for that clone alone."""
        if not (self._project and os.path.isdir(self._project)):
            return []
        git = self._git_in(self._project, deadline)
        words = git.run("config", "-z", "--show-scope", "--get-regexp", _LOGIN_SETTINGS).out.split("\0")
        # Headers add up, so one that is set for every repository must not be set again.
        pairs = ((scope, *entry.partition("\n")) for scope, entry in zip(words[::2], words[1::2], strict=False))
        return [
            (key, value if has_value else "true")
            for scope, key, has_value, value in pairs
            if scope in ("local", "worktree") or not key.endswith(".extraheader")
        ]

    def _check_folder(self, root: str, deadline: Deadline) -> None:
        refuse_tracked(root, lambda folder: self._git_in(folder, deadline))


def _reader(program: str, folder: str, deadline: Deadline, launcher: Launcher | None) -> GitProcess:
    """Git for reading a checkout, without the file system monitor, which could be any program."""
    return GitProcess(program, folder, deadline, f"git in {folder}", [("core.fsmonitor", "false")], launcher=launcher)


def _asker(program: str, launcher: Launcher | None) -> Ask:
    """With a launcher, even a look at the project's settings goes through it."""

    def ask(where: str, *arguments: str, seconds: float = DEADLINE_SECONDS) -> str | None:
        done = _reader(program, where, Deadline(seconds), launcher).run(*arguments)
        return None if done.code else done.out

    return ask if launcher else ask_git
