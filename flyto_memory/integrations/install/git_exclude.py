"""Keeps this machine's paths out of git: says whether a file is committed, and hides one that must not be."""

from __future__ import annotations

import os
import subprocess

from flyto_memory.folder.atomic import replace_file
from flyto_memory.folder.checkout import find_checkout
from flyto_memory.integrations.install.plan import Step


def _git(path: str, *arguments: str) -> bool:
    """Whether git, run in the checkout around `path`, says yes of it."""
    path = os.path.realpath(path)
    checkout = find_checkout(os.path.dirname(path))
    if checkout.git is None:
        return False
    redirecting = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in redirecting}
    command = ["git", "-c", "core.fsmonitor=false", "-C", checkout.top, *arguments, "--", path]
    try:
        return not subprocess.run(command, capture_output=True, env=environment, timeout=30).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def is_committed(path: str) -> bool:
    return _git(path, "ls-files", "--error-unmatch")


def hiding(path: str) -> list[Step]:
    """The step that makes git ignore `path` in this clone alone, if it needs one."""
    real = os.path.realpath(path)
    checkout = find_checkout(os.path.dirname(real))
    if checkout.git is None or _git(path, "check-ignore", "--quiet"):
        return []
    exclude = os.path.join(checkout.git, "info", "exclude")
    line = os.fsencode("/" + os.path.relpath(real, checkout.top).replace(os.sep, "/"))
    try:
        with open(exclude, "rb") as file:
            data = file.read()
    except FileNotFoundError:
        data = b""
    if line in data.splitlines():
        return []
    data += b"\n" * (data[-1:] not in b"\n") + line + b"\n"
    return [Step(f"hide {path} from git, in {exclude}", lambda: replace_file(exclude, data))]
