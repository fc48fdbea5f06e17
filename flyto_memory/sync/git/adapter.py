"""`GitSyncAdapter`: sync through one branch of any git repository."""

from __future__ import annotations

import os
import re
import shutil
from typing import Self

from flyto_memory.core.errors import ConfigError, SyncError
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.folder.git import ask_git
from flyto_memory.sync.git.failures import explain
from flyto_memory.sync.git.process import GitProcess
from flyto_memory.sync.git.remote import REMOTE, SETTINGS, GitRemote
from flyto_memory.sync.remote import Deadline, without_credentials
from flyto_memory.sync.remote_adapter import AUTHOR, DEADLINE_SECONDS, RemoteAdapter

EMBEDDED_BRANCH = "flyto/memory"
_BAD_BRANCH = r"^$|^[-/]|^HEAD$|^@$|[/.]$|\.\.|//|@\{|(?:^|/)\.|\.lock(?:/|$)|[\x00-\x20\x7f~^:?*\[\\]"
_LOGIN_SETTINGS = r"^(core\.sshcommand$|credential\.|http\.|url\.)"


class GitSyncAdapter(RemoteAdapter):
    """`url` is any git URL or a path, used with the user's own credentials, or over HTTP with a bearer `token`.

    A `shared` remote gets no memory of a private or local type. `deadline` is in seconds, for one whole sync.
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
    ) -> None:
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
    ) -> Self:
        """Syncs through a branch of the project's own remote, which counts as shared. The checkout is never written."""
        url = remote_url(project, remote)
        adapter = cls(url, branch=branch, shared=True, token=token, author=author, git=git, deadline=deadline)
        adapter._project = find_checkout(project).root
        return adapter

    def is_available(self) -> bool:
        return shutil.which(self._program) is not None

    def _connect(self, directory: str, deadline: Deadline) -> GitRemote:
        settings = [*self._project_settings(deadline), *SETTINGS, (f"remote.{REMOTE}.url", self._url)]
        if self._token:
            settings += [
                # An empty value drops the headers and helpers set before it, which would send a second login.
                (f"http.{self._url}.extraHeader", ""),
                (f"http.{self._url}.extraHeader", f"Authorization: Bearer {self._token}"),
                ("credential.helper", ""),
                # After a redirect, git would send the header to the new host.
                ("http.followRedirects", "false"),
            ]
        git = GitProcess(self._program, directory, deadline, self._name, settings)
        return GitRemote(git, directory, self._branch, deadline, self._explain)

    def _explain(self, output: str) -> SyncError:
        login = re.match(r"[^/]*://[^/:@]*:(.+)@", self._url)
        secrets = [self._token or "", login[1] if login else ""]
        return explain(output, self._name, secrets=secrets, has_token=bool(self._token))

    def _git_in(self, folder: str, deadline: Deadline) -> GitProcess:
        """Git for reading a checkout, without the file system monitor, which could be any program."""
        return GitProcess(self._program, folder, deadline, f"git in {folder}", [("core.fsmonitor", "false")])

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
        checkout = find_checkout(root)
        if checkout.git and os.path.isdir(root):
            tracked = self._git_in(root, deadline).run("ls-files", "--", ":(icase)*.md")
            if tracked.out:
                raise SyncError(
                    f"the repository at {checkout.top} tracks {root}, so the memories already travel with it, and a "
                    "second sync would undo its checkouts; use git there, or untrack the folder with git rm -r --cached"
                )


def checked_url(url: str | os.PathLike[str]) -> str:
    """`url` if git can take it as one. A path is made absolute, since git runs in another folder."""
    text = os.fspath(url).strip() if isinstance(url, str | os.PathLike) else ""
    if not text or re.match(r"(?:\w+://)?(?:[^/@]*@)?-", text) or not text.isprintable():
        raise ConfigError("that is not a git URL; give one such as git@host:you/memory.git, or a path")
    is_path = not re.match(r"[^/\\]{2,}:", text)
    return os.path.abspath(os.path.expanduser(text)) if is_path else text


def remote_url(project: str | os.PathLike[str], remote: str) -> str:
    checkout = find_checkout(project)
    if checkout.git is None:
        raise ConfigError(f"{checkout.top} is not in a git repository; run this in the project, or give a URL")
    # Not `git remote get-url`, which applies `insteadOf` rules, and so could put a login into config.toml.
    found = ask_git(checkout.git, "config", "--file=config", "--includes", "-z", "--get-regexp", r"^remote\..*\.url$")
    # Git may be missing from PATH, since a sync can name its own.
    remotes = checkout.remotes() if found is None else {}
    for name, url in re.findall(r"remote\.([^\n\0]*)\.url\n([^\0]*)", found or ""):
        remotes.setdefault(name, url)
    if remote not in remotes:
        others = f"choose from {', '.join(remotes)}" if remotes else "add one with git remote add, or give a URL"
        raise ConfigError(f'{checkout.root} has no remote named "{remote}"; {others}')
    url = remotes[remote]
    return url if re.match(r"[^/\\]{2,}:|~", url) else os.path.normpath(os.path.join(checkout.root, url))
