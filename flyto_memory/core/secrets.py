"""Finds and masks secrets by their known shapes. Every pattern runs in linear time."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

MASK_PREFIX = "[secret hidden: "


class Finding(NamedTuple):
    """Where a secret is. `id` stands for it in an allow list."""

    rule: str
    start: int
    end: int
    id: str


_B62 = "[A-Za-z0-9]"
_B64 = "[A-Za-z0-9_-]"
# rule, literal prefixes, the rest. A prefix is looked for before anything is compiled, because a hook has no time to
# compile them all.
_VENDORS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("anthropic-key", ("sk-ant-",), rf"[a-z]{{2,8}}\d\d-{_B64}{{20,}}+"),
    ("openrouter-key", ("sk-or-v1-",), rf"{_B62}{{32,}}+"),
    ("openai-key", ("sk-proj-", "sk-svcacct-", "sk-admin-", "sk-None-"), rf"{_B64}{{20,}}+"),
    ("openai-key", ("sk-",), rf"{_B62}{{32,}}+"),
    ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), rf"{_B62}{{30,}}+"),
    ("github-token", ("github_pat_",), r"[A-Za-z0-9_]{40,}+"),
    ("gitlab-token", ("glpat-", "gldt-", "glrt-", "glptt-", "gloas-", "glcbt-"), rf"{_B64}{{20,}}+(?:\.\w++)*+"),
    ("aws-key-id", ("AKIA", "ASIA", "ABIA", "ACCA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-bedrock-key", ("ABSK",), r"[A-Za-z0-9+/]{60,}+=*+"),
    ("google-key", ("AIza",), rf"{_B64}{{35,}}+"),
    ("google-oauth", ("GOCSPX-", "ya29."), rf"{_B64}{{24,}}+"),
    ("slack-token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"), r"\d[A-Za-z0-9-]{18,}+"),
    ("slack-webhook", ("hooks.slack.com/services/",), r"T\w{6,14}/B\w{6,14}/\w{20,}+"),
    ("discord-webhook", ("discord.com/api/webhooks/",), rf"\d{{15,22}}/{_B64}{{50,}}+"),
    ("stripe-key", ("sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"), rf"{_B62}{{20,}}+"),
    ("huggingface-token", ("hf_",), rf"{_B62}{{30,}}+"),
    ("npm-token", ("npm_",), rf"{_B62}{{36,}}+"),
    ("pypi-token", ("pypi-Ag",), rf"{_B64}{{40,}}+"),
    ("rubygems-key", ("rubygems_",), r"[a-f0-9]{48,}+"),
    ("groq-key", ("gsk_",), rf"{_B62}{{40,}}+"),
    ("xai-key", ("xai-",), rf"{_B62}{{40,}}+"),
    ("perplexity-key", ("pplx-",), rf"{_B62}{{40,}}+"),
    ("replicate-token", ("r8_",), rf"{_B62}{{36,}}+"),
    ("langsmith-key", ("lsv2_pt_", "lsv2_sk_"), r"[A-Za-z0-9_]{32,}+"),
    ("sendgrid-key", ("SG.",), rf"{_B64}{{20,24}}\.{_B64}{{39,}}+"),
    ("digitalocean-token", ("dop_v1_", "doo_v1_", "dor_v1_"), r"[a-f0-9]{60,}+"),
    ("docker-token", ("dckr_pat_", "dckr_oat_"), rf"{_B64}{{24,}}+"),
    ("shopify-token", ("shpat_", "shpss_", "shpca_", "shppa_"), r"[a-fA-F0-9]{32,}+"),
    ("linear-key", ("lin_api_",), rf"{_B62}{{36,}}+"),
    ("notion-token", ("ntn_",), rf"{_B62}{{40,}}+"),
    ("supabase-key", ("sbp_", "sb_secret_"), rf"{_B64}{{30,}}+"),
    ("databricks-token", ("dapi",), r"[a-f0-9]{32,}+"),
    ("atlassian-token", ("ATATT3",), r"[A-Za-z0-9_=-]{60,}+"),
    ("sentry-token", ("sntrys_", "sntryu_"), r"[A-Za-z0-9+/=_]{50,}+"),
    ("vault-token", ("hvs.", "hvb."), rf"{_B64}{{24,}}+"),
    ("tailscale-key", ("tskey-",), rf"[a-z]{{3,8}}-{_B64}{{24,}}+"),
    ("age-key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{50,}+"),
    ("azure-storage-key", ("AccountKey=",), r"[A-Za-z0-9+/]{60,}+=*+"),
    ("jwt", ("eyJ",), rf"{_B64}{{8,}}+\.ey{_B64}{{8,}}+\.{_B64}{{10,}}+"),
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|\\r|[A-Z][\w-]{1,20}: [^\n\\]{1,80}+){0,40}+"
    r"[A-Za-z0-9+/=]{16,}+(?:(?:[ \t\r]*+\n[ \t>]*+| |\\n|\\r)++[A-Za-z0-9+/=]++(?=\s*+(?:[\n\\-]|$)|(?<=\S{16})))*+"
    r"(?:(?:\s|\\n)*+-----END [A-Z0-9 ]{0,40}-----)?"
)
_URL_PASSWORD = r"://[^\s:/@]{0,100}+:(?P<secret>[^\s/@]{3,200}+)@[\w\[]"
_LABELS = r"password|passwd|passphrase|pwd|_pass|secret|token|(?:api|access|secret|private|auth|signing)[_ -]?key"
_ASSIGNMENT = (
    rf"(?i)(?P<label>{_LABELS})[\"'`*]{{0,3}}[ \t]{{0,8}}(?P<sign>:=|=>|=|:|(?<= )is(?= ):?)\**[ \t]{{0,8}}"
    r"(?P<quote>[\"'`])?(?P<secret>(?(quote)[^\"'`\n]{6,200}+|[^\s\"'`]{6,200}+))"
)
_AUTHORIZATION = r"(?i)(?:bearer|authorization: basic) (?P<secret>[A-Za-z0-9._~+/-]{20,}+=*+)"
_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|change[-_]?(?:me|it)|your[-_ ]|[-_]here|dummy|x{5}|\*{3}|\.{3}|…|<.*>"
    r"|\{.*\}|^[<\[{]|^\$[({]|(?-i:^\$[A-Z_][A-Z0-9_]*$|^\$[a-z_]+$)|^%.*[%s]$"
    r"|^(?:my|the|test|fake|db)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token)$"
)
_CODE = r"[A-Za-z_][\w.:]*[(\[].*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+|(?:~|\.{0,2})/.*|\w+://.*"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def _is_placeholder(secret: str) -> bool:
    return len(set(secret[-16:])) < 3 or re.search(_PLACEHOLDER, secret[:256]) is not None


def _is_assigned_secret(found: re.Match[str]) -> bool:
    """Tells a value from a variable, a type, a path or the next word of a sentence."""
    value, label = found["secret"].rstrip(".,;)"), found["label"].lower()
    if len(value) < 6 or not value.isascii() or re.fullmatch(_CODE, value):
        return False
    digits = any(map(str.isdigit, value))
    if not label.startswith(("p", "_")) or label.startswith("private"):
        if " " in value or len(value) < 12 or re.fullmatch(r"[a-z]+\d{0,2}(?:[-_/][a-z]+\d{0,2}|-\d+)+", value):
            return False
        if label == "token" and re.fullmatch(_UUID, value) and found["sign"] != "=":
            return False
        return (digits and any(map(str.isalpha, value))) or len(re.findall("[a-z][A-Z]", value)) > 5
    if found["sign"].startswith("is"):
        word = re.fullmatch(r"(?i)(?:base|sha-?|aes-?|argon|pbkdf|utf-?|md)\d+.*|\d+-[a-z-]+", value)
        return " " not in value and not word and (digits or re.search(r"\w[!@#$%^&*]", value) is not None)
    if found["quote"] in ("'", '"') or digits or re.search(r"[!@#$%^&*]", value):
        return True
    # A bare word counts only in NAME=value, where it cannot be prose or a keyword argument.
    return found["sign"] == "=" and found["label"].isupper() and value.lower() not in ("required", "string")


def find_secrets(text: str, allow: Collection[str] = ()) -> list[Finding]:
    """The secrets in `text`, in order and without overlap. `allow` holds rule names and finding ids."""
    spans: list[tuple[int, int, str]] = []

    def scan(rule: str, pattern: str, accept: Callable[[re.Match[str]], bool] = bool) -> None:
        for found in re.finditer(pattern, text):
            group = "secret" if "secret" in found.re.groupindex else 0
            if accept(found) and (rule == "private-key" or not _is_placeholder(found[group])):
                spans.append((*found.span(group), rule))

    for rule, prefixes, rest in _VENDORS:
        for prefix in prefixes:
            if prefix in text and _starts_word(text, prefix):
                scan(rule, rf"{re.escape(prefix)}(?<![A-Za-z0-9_-].{{{len(prefix)}}}){rest}")
    if "PRIVATE KEY" in text:
        scan("private-key", _PRIVATE_KEY)
    if "://" in text and "@" in text:
        scan("url-password", _URL_PASSWORD)
    lower = text.lower()
    if "bearer " in lower or "authorization: basic " in lower:
        scan(
            "authorization-header",
            _AUTHORIZATION,
            lambda found: re.search(r"\d|[a-z][A-Z]", found["secret"]) is not None,
        )
    if _may_assign(lower):
        scan("assignment", _ASSIGNMENT, _is_assigned_secret)

    findings: list[Finding] = []
    reached = 0
    for start, end, rule in sorted(spans, key=lambda span: span[0]):
        if start >= reached:
            reached = end
            digest = hashlib.sha256(text[start:end].encode(errors="replace")).hexdigest()[:12]
            if rule not in allow and digest not in allow:
                findings.append(Finding(rule, start, end, digest))
    return findings


def _starts_word(text: str, prefix: str) -> bool:
    position = text.find(prefix)
    while position >= 0:
        if not (position and text[position - 1].isascii() and text[position - 1].isalnum()):
            return True
        position = text.find(prefix, position + 1)
    return False


def _may_assign(lower: str) -> bool:
    for label in ("password", "passwd", "passphrase", "pwd", "_pass", "secret", "token", "key"):
        position = lower.find(label)
        while position >= 0:
            position += len(label)
            if lower[position : position + 16].lstrip("\"'`* \t").startswith((":", "=", "is ")):
                return True
            position = lower.find(label, position)
    return False


def mask(text: str, allow: Collection[str] = ()) -> str:
    """`text` with each secret replaced by a mask that names its rule."""
    pieces, position = [], 0
    for finding in find_secrets(text, allow):
        pieces += [text[position : finding.start], f"{MASK_PREFIX}{finding.rule}]"]
        position = finding.end
    return "".join(pieces) + text[position:]
