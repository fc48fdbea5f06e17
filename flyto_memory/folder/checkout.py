"""Finds the git checkout around a path by reading its files: starting git would cost more than a whole recall."""

from __future__ import annotations

import os
from typing import NamedTuple


class Checkout(NamedTuple):
    """`top` is this work tree, `root` the main checkout that it belongs to, and `git` their shared git folder."""

    top: str
    root: str
    git: str | None

    def remotes(self) -> dict[str, str]:
        """Each remote's URL, by name."""
        remotes: dict[str, str] = {}
        name = None
        for line in _read(os.path.join(self.git, "config")).splitlines() if self.git else ():
            line = line.strip()
            if line.startswith("["):
                name = line.split('"')[1] if line.lower().startswith('[remote "') else None
            elif name and line.partition("=")[0].strip().lower() == "url":
                remotes.setdefault(name, line.partition("=")[2].strip().strip('"'))
        return remotes


def find_checkout(start: str | os.PathLike[str]) -> Checkout:
    """The checkout that holds `start`. Outside any, `start` is its own root and `git` is None."""
    here = top = os.path.realpath(start)
    while True:
        git = os.path.join(top, ".git")
        if os.path.isfile(os.path.join(git, "HEAD")):
            return Checkout(top, top, git)
        if (pointer := _read(git)).startswith("gitdir:"):
            git = os.path.realpath(os.path.join(top, pointer.removeprefix("gitdir:").strip()))
            if not (common := _read(os.path.join(git, "commondir")).strip()):
                return Checkout(top, top, git)
            git = os.path.realpath(os.path.join(git, common))
            return Checkout(top, os.path.dirname(git) if os.path.basename(git) == ".git" else git, git)
        if os.path.dirname(top) == top:
            return Checkout(here, here, None)
        top = os.path.dirname(top)


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read(1 << 20)
    except OSError:
        return ""
