"""Turns what git printed into the cause of a failure and the next step."""

from __future__ import annotations

import re
from collections.abc import Iterable

from flyto_memory.core.errors import SyncError
from flyto_memory.core.escaping import one_line
from flyto_memory.core.secrets.scan import mask
from flyto_memory.sync.remote import without_credentials

_NAME_CLASH = "exists; cannot create"
_LOGIN = (
    r"authentication failed|could not read (?:username|password)|permission denied \(|returned error: 40[13]"
    r"|access denied|permission to \S+ denied|unable to get password"
)
_OFFLINE = (
    r"could not resolve|failed to connect|couldn't connect|connection (?:refused|reset|closed|timed out)"
    r"|network is unreachable|no route to host|unable to connect|unable to look up|empty reply"
)
_CAUSES = (
    (_NAME_CLASH, "{} cannot exist beside a branch whose name is part of its own; choose another branch"),
    (r"currently checked out", "{} is checked out there; use a bare repository or another branch"),
    (r"non-fast-forward|force.push", "{} forbids replacing the branch; allow force pushes to it, then retry"),
    (r"remote rejected|hook declined", "{} refused the push; check its hooks, branch rules and your access"),
    (r"unknown repository extension", "{} is in a format that this git cannot read, such as reftable; upgrade git"),
    (r"dubious ownership|unsafe repository", "{} belongs to another user; add it to git's safe.directory to trust it"),
    (r"host key verification failed", "{} has a host key that ssh does not know; connect once with ssh to accept it"),
    (_OFFLINE, "cannot reach {}; check the network and the URL, then sync again"),
    (r"illegal format|url rejected", "{} is not a valid URL; check it for a slip"),
    (r"certificate", "{} has no certificate that git trusts; check the URL, or git's http.sslCAInfo"),
    (
        r"does not appear to be a git repository|not found|not a git repository|returned error: (?:404|30\d)"
        r"|unable to find remote helper|is not supported|not allowed|not valid: is this",
        "{} is not a git repository that you can read; check the URL, or create it with git init --bare",
    ),
    (r"algorithm", "{} uses SHA-256 object names; create the repository with --object-format=sha1"),
)
_NOISE = (
    r"(?i)hint:|to |done$|please make sure|and the repository exists|error: failed to push|fatal: could not read from"
)
_RACE = (
    r"\[rejected\]|cannot lock ref|failed to (?:update ref|lock)|incorrect old value|reference already exists"
    r"|reference update failed"
)


def lost_race(output: str) -> bool:
    return re.search(_RACE, output) is not None and _NAME_CLASH not in output


def refused_login(output: str) -> bool:
    return re.search(_LOGIN, _words(output)) is not None


def may_be_the_login(output: str) -> bool:
    """Whether another login might succeed. A server may turn one away with any status, a redirect or a sign-in page."""
    past_it = f"{_OFFLINE}|{_RACE}|certificate|remote rejected|couldn't find remote ref"
    return re.search(past_it, _words(output)) is None


def _words(output: str) -> str:
    """What git said, less the names in quotes, which must not be taken for a cause."""
    return re.sub(r"(?<!\w)'[^'\n]*'", "", output).lower()


def explain(output: str, remote: str, *, secrets: Iterable[str], has_token: bool) -> SyncError:
    output = without_credentials(output)
    for secret in filter(None, secrets):
        output = output.replace(secret, "***")
    if refused_login(output) and has_token:
        advice = "{} refused the token; check that it is current and may write"
    elif refused_login(output):
        advice = "{} refused the login, and sync never prompts; make git ls-remote work on it without asking"
    else:
        words = _words(output)
        advice = next((text for pattern, text in _CAUSES if re.search(pattern, words)), "git failed on {}; sync again")
    return SyncError(advice.replace("{}", remote) + quoted(output))


def quoted(output: str) -> str:
    """The gist of what git printed, in brackets, for the end of a message."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not re.match(_NOISE, line)]
    said = one_line(mask("; ".join(re.sub(r"^(?:fatal: |error: |!\t\S+\t)", "", line) for line in lines[:3])), 240)
    return f" (git: {said})" if said else ""
