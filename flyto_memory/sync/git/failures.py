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
_CAUSES = (
    (_NAME_CLASH, "{} cannot exist beside a branch whose name is part of its own; choose another branch"),
    (r"currently checked out", "{} is checked out there; use a bare repository or another branch"),
    (r"remote rejected|hook declined", "{} refused the push; check its hooks, branch rules and your access"),
    (r"host key verification failed", "{} has a host key that ssh does not know; connect once with ssh to accept it"),
    (
        r"could not resolve|failed to connect|couldn't connect|connection (?:refused|reset|closed|timed out)"
        r"|network is unreachable|no route to host|unable to connect|unable to look up|empty reply",
        "cannot reach {}; check the network and the URL, then sync again",
    ),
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


def explain(output: str, remote: str, *, secrets: Iterable[str], has_token: bool) -> SyncError:
    output = without_credentials(output)
    for secret in filter(None, secrets):
        output = output.replace(secret, "***")
    # A name in quotes must not be taken for a cause.
    words = re.sub(r"(?<!\w)'[^'\n]*'", "", output).lower()
    if re.search(_LOGIN, words) and has_token:
        advice = "{} refused the token; check that it is current and may write"
    elif re.search(_LOGIN, words):
        advice = "{} refused the login, and sync never prompts; make git ls-remote work on it without asking"
    else:
        advice = next((text for pattern, text in _CAUSES if re.search(pattern, words)), "git failed on {}; sync again")
    lines = [line.strip() for line in output.splitlines() if line.strip() and not re.match(_NOISE, line)]
    said = one_line(mask("; ".join(re.sub(r"^(?:fatal: |error: |!\t\S+\t)", "", line) for line in lines[:3])), 240)
    return SyncError(advice.replace("{}", remote) + (f" (git: {said})" if said else ""))
