"""Finds and masks secrets by their known shapes. Every pattern runs in linear time."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from flyto_memory.core.escaping import printable
from flyto_memory.core.secrets.formats import INFIXED, VENDORS
from flyto_memory.core.secrets.values import is_password, is_placeholder, is_token, is_url_password

MASK_PREFIX = "[secret hidden: "


class Finding(NamedTuple):
    """Where a secret is. `id` stands for it in an allow list."""

    rule: str
    start: int
    end: int
    id: str


RULES = frozenset(row[0] for row in (*VENDORS, *INFIXED)).union(
    ("private-key", "url-password", "authorization-header", "assignment", "command-line")
)
_SHORTEST_KEY = 20
# Between the lines of a key: a line break, as typed or as escaped, with the quotes of code or the > of a quotation.
_BREAK = r"""(?:\s|\\[nr]|[>"']|(?<=["'] )\+)"""
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}|[A-Z][\w-]{{1,20}}: [^\n\\]{{1,80}}+){{0,60}}+"
    rf"[A-Za-z0-9+/=]{{16,}}+(?:{_BREAK}{{1,60}}+[A-Za-z0-9+/=]++(?=[ \t\r]*+(?:[\n\\-]|$)|(?<=\S{{16}})))*+"
    rf"(?:{_BREAK}{{0,60}}+-----END [A-Z0-9 ]{{0,40}}-----)?"
)
# A PuTTY key, and a PEM key in base64 as a kubeconfig holds it: "-----BEGIN " and then a private key's kind.
_OTHER_KEYS = (
    ("Private-Lines: ", r"Private-Lines: \d+\s+(?P<secret>[A-Za-z0-9+/=]{16,}+(?:\r?\n[A-Za-z0-9+/=]++(?=\s|$))*+)"),
    ("LS0tLS1CRUdJTiB", r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF|PUEVOU1NI)[A-Za-z0-9+/]{40,}+=*+"),
)
# People leave @ and / in a password unescaped. What starts as a port is no password.
_URL_PASSWORD = (
    r"://[^\s:/@]{0,100}+:(?!\d{1,5}[/?#])"
    r"(?P<secret>(?:[^\s@/]|/(?!/)){1,200}+(?:@[^\s@/:,\"'`]{0,100}+(?=@))?)@[\w\[]"
)
_PASSWORDS = r"password|passwd|passphrase|passwort|pwd|(?<![a-z])pw|(?-i:_PASS)|(?:db|smtp|mail|admin|user)_pass|密码"
_TOKENS = (
    r"secret|(?<!next_)(?<!page_)(?<!max_)token|(?-i:_KEY)"
    r"|(?:api|access|secret|private|auth|signing|encryption|master)[_ -]?key"
)
_STAGES = ("base", "production", "prod", "staging", "dev", "live", "ci")
_LABEL_ENDS = ("password", "passwd", "passwort", "passphrase", "pwd", "pw", "_pass", "密码", "secret", "token", "key")
_SIGNS = (":", "=", "is ", "：", "是", ">", "for ", *(f"_{stage}" for stage in _STAGES))
_VALUE = r"""(?P<quote>["'`])?(?P<secret>(?(quote)[^"'`\n]{6,}+|(?:(?![,;&]\w{1,30}=|</)[^\s"'`，。；]){6,}+))"""
_ASSIGNMENT = (
    rf"(?i)(?P<label>(?P<password>{_PASSWORDS})|{_TOKENS})(?:_(?:{'|'.join(_STAGES)}))?"
    r"(?P<what> for(?: [\w.-]{1,30}+){1,3}?)?[\"'`*]{0,3}[ \t]{0,8}"
    rf"(?P<sign>:=|=>|[=:：是]|(?<= )is(?= ):?|(?<=<password)>|(?<=with password )(?='))\**[ \t]{{0,8}}{_VALUE}"
)
_NOT_SECRET_KEYS = r"(?:PUBLIC|PUBLISHABLE|SITE|CACHE|IDEMPOTENCY|PARTITION|SORT|OBJECT|S3|STORAGE|GPG|PROJECT)$"
_AUTHORIZATION = r"(?i)(?:bearer|authorization: (?:basic|token)) (?P<secret>[A-Za-z0-9._~+/-]{16,}+=*+)"
# a literal that the command holds, what comes before the value, whether the value is a password
_COMMANDS = (
    ("--password ", r"--password ", True),
    ("--token ", r"--token ", False),
    ("--api-key ", r"--api-key ", False),
    ("sshpass -p", r"sshpass -p ?", True),
    ("identified by '", r"(?i:identified by) (?=')", True),
    ("mysql", r"mysql(?:dump|admin)? (?:[^\s`]{1,60}+ ){0,8}?-p(?!ort|ass|rotocol)", True),
    ("curl ", r"""curl (?:[^\s`]{1,200}+ ){0,8}?(?:-u|--user) ["']?[^\s:]{1,100}+:""", True),
)


def _is_assigned_secret(found: re.Match[str]) -> bool:
    value, label, quoted = found["secret"], found["label"], found["quote"] in ("'", '"')
    assigned, in_prose = found["sign"] == "=", bool(found["what"]) or found["sign"].lower() in ("is", "is:", "是")
    if found["password"]:
        if label.lower() == "pwd" and re.fullmatch(r"[\w.-]*(?:/[\w.-]*)+", value):
            return False
        return is_password(value, quoted=quoted, in_prose=in_prose, in_env=assigned and label.isupper())
    if label == "_KEY" and re.search(_NOT_SECRET_KEYS, found.string[max(found.start() - 12, 0) : found.start()]):
        return False
    return is_token(value, label if label.isupper() else label.lower(), quoted=quoted, assigned=assigned)


def _patterns(text: str) -> Iterator[tuple[str, str, Callable[[re.Match[str]], bool]]]:
    """The rule, pattern and further test of each kind of secret that `text` may hold, most specific first."""
    if max(map(len, text.split()), default=0) >= _SHORTEST_KEY:
        for rule, prefixes, rest in VENDORS:
            for prefix in prefixes:
                if prefix in text and _starts_long_word(text, prefix):
                    # After an underscore or a hyphen, most prefixes are just part of a name.
                    edge = "A-Za-z0-9" if prefix.startswith(("gh", "AKIA")) else "A-Za-z0-9_-"
                    yield rule, rf"{re.escape(prefix)}(?<![{edge}].{{{len(prefix)}}}){rest}", bool
        yield from ((rule, pattern, bool) for rule, literal, pattern in INFIXED if literal in text)
    if "PRIVATE KEY" in text:
        yield "private-key", _PRIVATE_KEY, bool
    yield from (("private-key", pattern, bool) for literal, pattern in _OTHER_KEYS if literal in text)
    if "://" in text and "@" in text:
        yield "url-password", _URL_PASSWORD, lambda found: is_url_password(found["secret"])
    lower = text.lower()
    if "bearer " in lower or "authorization: " in lower:
        yield "authorization-header", _AUTHORIZATION, lambda found: is_token(found["secret"], assigned=True)
    if _may_assign(lower):
        yield "assignment", _ASSIGNMENT, _is_assigned_secret
    for literal, start, password in _COMMANDS:
        if literal in lower:
            yield "command-line", start + _VALUE, _is_typed_password if password else _is_typed_token


def _is_typed_password(found: re.Match[str]) -> bool:
    return is_password(found["secret"], quoted=found["quote"] in ("'", '"'), in_prose=not found["quote"])


def _is_typed_token(found: re.Match[str]) -> bool:
    return is_token(found["secret"], assigned=True)


def find_secrets(text: str, allow: Collection[str] = ()) -> list[Finding]:
    """The secrets in `text`, in order and without overlap. `allow` holds rule names and finding ids."""
    spans = [*_disguised_spans(text), *_spans(text)]
    findings: list[Finding] = []
    reached = 0
    for start, end, rule in sorted(spans, key=lambda span: span[0]):
        if start >= reached:
            reached = end
            digest = hashlib.sha256(printable(text[start:end]).encode(errors="replace")).hexdigest()[:12]
            if rule not in allow and digest not in allow:
                findings.append(Finding(rule, start, end, digest))
    return findings


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    for rule, pattern, accept in _patterns(text):
        for found in re.finditer(pattern, text):
            group = "secret" if "secret" in found.re.groupindex else 0
            if accept(found) and (rule == "private-key" or not is_placeholder(found[group])):
                yield *found.span(group), rule


def _disguised_spans(text: str) -> list[tuple[int, int, str]]:
    """Finds secrets that an invisible character splits. Rendering drops it, and would show them whole."""
    visible = printable(text)
    if len(visible) == len(text) - text.count("\r\n") or not (spans := list(_spans(visible))):
        return []
    dropped = {char for char in set(text) if not printable(char)}
    places = [place for place, char in enumerate(text) if char not in dropped]
    return [(places[start], places[end - 1] + 1, rule) for start, end, rule in spans]


def _starts_long_word(text: str, prefix: str) -> bool:
    position = text.find(prefix)
    while position >= 0:
        inside = position and text[position - 1].isascii() and text[position - 1].isalnum()
        if not inside and len(text[position : position + _SHORTEST_KEY].split()[0]) == _SHORTEST_KEY:
            return True
        position = text.find(prefix, position + 1)
    return False


def _may_assign(lower: str) -> bool:
    """A quick test for text such as `password =`. It spares most hooks from compiling the slow `_ASSIGNMENT`."""
    for label in _LABEL_ENDS:
        position = lower.find(label)
        while position >= 0:
            position += len(label)
            if lower[position : position + 16].lstrip("\"'`* \t").startswith(_SIGNS):
                return True
            position = lower.find(label, position)
    return "with password '" in lower


def mask(text: str, allow: Collection[str] = ()) -> str:
    """`text` with each secret replaced by a mask that names its rule."""
    pieces, position = [], 0
    for finding in find_secrets(text, allow):
        pieces += [text[position : finding.start], f"{MASK_PREFIX}{finding.rule}]"]
        position = finding.end
    return "".join(pieces) + text[position:]
