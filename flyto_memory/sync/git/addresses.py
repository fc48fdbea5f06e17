"""Checks a git URL, and finds where a checkout's remote fetches from and pushes to."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.checkout import Checkout, find_checkout, repository_of
from flyto_memory.folder.git import Ask, ask_git

_IN_REFTABLE = "ref: refs/heads/.invalid"


class Addresses(NamedTuple):
    """The two URLs of one repository. They differ when, say, it is read over HTTPS and written over ssh."""

    fetch: str
    push: str


def checked_url(url: str | os.PathLike[str]) -> str:
    """`url` if git can take it as one. A path is made absolute, since git runs in another folder."""
    text = os.fspath(url).strip() if isinstance(url, str | os.PathLike) else ""
    if not text or re.match(r"(?:\w+://)?(?:[^/@]*@)?-", text) or not text.isprintable():
        raise ConfigError("that is not a git URL; give one such as git@host:you/memory.git, or a path")
    return os.path.abspath(os.path.expanduser(text)) if _is_path(text) else text


def _is_path(url: str) -> bool:
    return not re.match(r"[^/\\]{2,}:", url)


def _leads_somewhere(url: str) -> bool:
    """False for a word such as DISABLED, which people set as a `pushurl` to stop pushes."""
    return not _is_path(url) or os.path.exists(url)


def remote_addresses(project: str | os.PathLike[str], remote: str, ask: Ask = ask_git) -> Addresses:
    """The addresses of the project's remote of that name."""
    checkout = find_checkout(project)
    if checkout.git is None:
        raise ConfigError(f"{checkout.top} is not in a git repository; run this in the project, or give a URL")
    remotes = _remotes(checkout, ask)
    if remote not in remotes:
        others = f"choose from {', '.join(remotes)}" if remotes else "add one with git remote add, or give a URL"
        raise ConfigError(f'{checkout.root} has no remote named "{remote}"; {others}')
    return _of_one_repository(*remotes[remote])


def addresses_for(project: str, url: str, ask: Ask = ask_git) -> Addresses:
    """The addresses, as they are today, of the project's remote that has this URL."""
    remotes = _remotes(find_checkout(project), ask)
    names = sorted((name for name, found in remotes.items() if found[0] == url), key=lambda name: name != "origin")
    return _of_one_repository(*remotes[names[0]]) if names else Addresses(url, url)


def clone_source(root: str, remote: str) -> tuple[str, str]:
    """The URL and the branch that the clone at `root` follows."""
    try:
        with open(os.path.join(root, ".git", "HEAD"), encoding="utf-8") as file:
            head = file.read().strip()
    except (FileNotFoundError, NotADirectoryError):
        raise ConfigError(f"{root} is not a git clone of its own; run flyto-memory sync init with a URL") from None
    if head == _IN_REFTABLE:
        found = ask_git(root, "symbolic-ref", "--quiet", "HEAD") or ask_git(root, "rev-parse", "HEAD")
        if found is None:
            raise ConfigError(
                f"git cannot read the clone at {root}, which is in the reftable format; that needs git 2.45 or later"
            )
        head = f"ref: {found.strip()}"
    busy = any(
        os.path.exists(os.path.join(root, ".git", name)) for name in ("MERGE_HEAD", "rebase-merge", "rebase-apply")
    )
    if busy or not head.startswith("ref: refs/heads/"):
        raise ConfigError(f"the clone at {root} is on no branch, or is in a merge; finish that with git, then retry")
    # The clone's settings go aside with its .git, so one address must serve for reading and writing.
    fetch, push = remote_addresses(root, remote)
    return push if _leads_somewhere(push) else fetch, head.removeprefix("ref: refs/heads/")


def _of_one_repository(url: str, pushes: list[str]) -> Addresses:
    """Sync must read the branch where it writes it, so a `pushurl` of another repository serves for both.

    Of several, one is used: the others are mirrors, whose readers nobody agreed to.
    """

    def owner_and_name(address: str) -> list[str]:
        # The host may be an alias from ssh's config.
        return repository_of(address, "").lower().split("/")[1:][-2:]

    same = [push for push in pushes if owner_and_name(push) == owner_and_name(url)]
    same.sort(key=lambda push: repository_of(push, "") != repository_of(url, ""))
    push = (same or pushes or [url])[0]
    return Addresses(push if not same and _leads_somewhere(push) else url, push)


def _remotes(checkout: Checkout, ask: Ask) -> dict[str, tuple[str, list[str]]]:
    """Each remote's URL and its `pushurl`s, by name."""
    # Not `git remote get-url`, which applies `insteadOf` rules, and so could put a login into config.toml.
    asking = ("config", "--file=config", "--includes", "-z", "--get-regexp", r"^remote\..*\.(push)?url$")
    found = ask(checkout.git, *asking) if checkout.git else None
    # Git may be missing from PATH, since a sync can name its own.
    settings = re.findall(r"remote\.([^\n\0]*)\.(\w+)\n([^\0]+)", found) if found else checkout.remote_settings()
    values: dict[tuple[str, str], list[str]] = {}
    for name, key, value in settings:
        if key in ("url", "pushurl") and value:
            url = os.path.join(checkout.root, os.path.expanduser(value)) if _is_path(value) else value
            values.setdefault((name, key), []).append(os.path.normpath(url) if _is_path(value) else url)
    return {name: (urls[0], values.get((name, "pushurl"), [])) for (name, key), urls in values.items() if key == "url"}
