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


def exclude_file(path: str) -> str:
    """The file of this clone's own ignore rules, for the checkout around `path`. Empty outside any."""
    git = find_checkout(os.path.dirname(os.path.realpath(path))).git
    return os.path.join(git, "info", "exclude") if git else ""


def _rule_and_lines(path: str) -> tuple[bytes, list[bytes]]:
    """The rule that hides `path`, and the lines of the file for it."""
    real = os.path.realpath(path)
    rule = os.fsencode("/" + os.path.relpath(real, find_checkout(os.path.dirname(real)).top).replace(os.sep, "/"))
    with contextlib.suppress(FileNotFoundError), open(exclude_file(path), "rb") as file:
        return rule, file.readlines()
    return rule, []


def hiding(path: str) -> list[InstallStep]:
    """The step that makes git ignore `path` in this clone alone, if it needs one."""
    exclude, (rule, lines) = exclude_file(path), _rule_and_lines(path)
    if not exclude or rule in map(bytes.rstrip, lines) or _git(path, "check-ignore", "--quiet"):
        return []
    # The file ends as it did, so that taking the rule out gives it back exactly.
    data = b"".join(lines) + (b"\n" + rule if lines and not lines[-1].endswith(b"\n") else rule + b"\n")
    return [InstallStep(f"hide {path} from git, in {exclude}", lambda: replace_file(exclude, data))]


def unhiding(path: str) -> list[InstallStep]:
    """The step that takes back `hiding`, if its rule is there."""
    exclude, (rule, lines) = exclude_file(path), _rule_and_lines(path)
    if rule not in map(bytes.rstrip, lines):
        return []
    data = b"".join(line for line in lines if line.rstrip() != rule)
    data = data.removesuffix(b"\n") if lines[-1] == rule else data
    return [
        InstallStep(
            f"take {path} out of {exclude}", lambda: replace_file(exclude, data) if data else os.unlink(exclude)
        )
    ]
