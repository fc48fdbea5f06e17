"""Keeps this machine's paths out of git: says whether a file is committed, and hides one that must not be."""

from __future__ import annotations

import contextlib
import os

from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.folder.git import ask_git
from flyto_memory.integrations.install.plan import InstallStep


def _git(path: str, *arguments: str) -> bool:
    """Whether this git command succeeds for `path`, in the checkout around it."""
    path = os.path.realpath(path)
    checkout = find_checkout(os.path.dirname(path))
    return checkout.git is not None and ask_git(checkout.top, *arguments, "--", path) is not None


def is_committed(path: str) -> bool:
    return _git(path, "ls-files", "--error-unmatch")


def hiding(path: str) -> list[InstallStep]:
    """The step that makes git ignore `path` in this clone alone, if it needs one."""
    real = os.path.realpath(path)
    checkout = find_checkout(os.path.dirname(real))
    if checkout.git is None or _git(path, "check-ignore", "--quiet"):
        return []
    exclude = os.path.join(checkout.git, "info", "exclude")
    line = os.fsencode("/" + os.path.relpath(real, checkout.top).replace(os.sep, "/"))
    data = b""
    with contextlib.suppress(FileNotFoundError), open(exclude, "rb") as file:
        data = file.read()
    if line in data.splitlines():
        return []
    data += (b"\n" if data and not data.endswith(b"\n") else b"") + line + b"\n"
    return [InstallStep(f"hide {path} from git, in {exclude}", lambda: replace_file(exclude, data))]
