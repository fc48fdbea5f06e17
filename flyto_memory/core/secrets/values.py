"""Tells a real password or token from what else may follow its label: a placeholder, a name, code or prose."""

from __future__ import annotations

import re

_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|change[-_]?(?:me|it)|your[-_ ]|[-_]here(?![a-z0-9])|dummy|x{5}|\*{3}|\.{3}|…"
    r"|<.*>|\{.*\}|^[<\[{]|^\$[({]|^\$env:|(?-i:^\$[A-Z_][A-Z0-9_]*$|^\$[a-z_]+\d?$)|^%.*[%s]$|^todo\d*$"
    r"|^(?:my|the|test|fake|db)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token)$"
)
# What a fresh development database is set up with, and what a schema says in the place of a value.
_PUBLIC = ("postgres", "guest", "root", "admin", "mysql", "minioadmin", "required", "optional", "string", "hidden")
_VARIABLE = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
_PLACE = r"\w+://.*|(?:arn|vault|ssm|env|file|keychain):.*|[A-Za-z]:\\.*|[\w.-]*[/.][\w./-]*\.[a-z]{1,5}(?::\d+)?"
_CODE = (
    r"[A-Za-z_][\w.:]*\((?:.*\)|[^)]*)|[A-Za-z_][\w.:]*\[(?:.*\]|[^\]]*)|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+!?"
    r"|[*&!][a-z_]+|[a-z]+_(?:[a-z]+_)*(?:password|passwd|pw)\d?"
)
_ABOUT_PASSWORDS = (
    r"(?i)(?:base|sha-?|aes-?|argon|pbkdf|utf-?|md)\d+(?:id|[-_].*)?|1password(?:-.*)?|\d+[-+][a-z-]+|#\d+"
    r"|\d{4}-\d\d-\d\d(?:t.*)?|\d+/\d+|[a-z]+(?:-[a-z]+)+[!?]|\**[a-z]+\*\*"
)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_JUDGED_CHARS = 256


def is_placeholder(value: str) -> bool:
    return len(set(value[-16:])) < 3 or re.search(_PLACEHOLDER, value[:_JUDGED_CHARS].rstrip(",;)")) is not None


def is_url_password(value: str) -> bool:
    if "/" in value and not (re.search(r"\d", value) and re.search("[A-Z]", value) and value[-1] != "/"):
        return False  # host:port/path@version
    return value not in _PUBLIC and not re.fullmatch(_VARIABLE, value)


def is_password(value: str, *, quoted: bool = False, in_prose: bool = False, in_env: bool = False) -> bool:
    """Whether a value looks like a real password. `in_env` is for NAME=value, where a bare word cannot be prose."""
    value = _bare(value, quoted)
    if len(value) < 6 or value.lower() in _PUBLIC or re.fullmatch(_ABOUT_PASSWORDS, value):
        return False
    if " " in value:
        # Tells a passphrase from the label or message of a form.
        return quoted and value.isascii() and not re.search(r"(?i:password)|^[A-Z][a-z]+ [a-z]", value)
    if any(char > "\u024f" for char in value):
        return False
    if in_prose:
        return re.search(r"\d|\w[!@#$%^&*]", value) is not None
    return quoted or in_env or re.search(r"[\d!@#$%^&*]", value) is not None or _is_jumble(value)


def is_token(value: str, label: str = "", *, quoted: bool = False, assigned: bool = False) -> bool:
    """Whether a value looks generated. `assigned` is for one that follows an equals sign."""
    value = _bare(value, quoted)
    if len(value) < 12 or " " in value or not value.isascii():
        return False
    # After a bare "token", an id or a short commit hash is more likely.
    if re.fullmatch(f"{_UUID}|[0-9a-f]{{12}}", value):
        return assigned or label != "token"
    # A contract's address, or the id of a GPG key.
    if re.fullmatch(r"0x[0-9a-fA-F]{40}", value) or ("signing" in label and value.isupper()):
        return False
    pieces = re.split(r"[-_/.:]+", value.strip("-"))
    if (len(pieces) > 1 or not (quoted or label.isupper())) and all(map(_is_words, pieces)):
        return False
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) or _is_jumble(value)


def _bare(value: str, quoted: bool) -> str:
    """The value without the sentence's punctuation; empty when it only says where the secret is."""
    value = value[:_JUDGED_CHARS].rstrip(".,;")
    if not quoted and re.fullmatch(_CODE, value):
        return ""
    value = value.rstrip(".,;)")
    if re.fullmatch(f"{_VARIABLE}|{_PLACE}", value) or (not quoted and re.fullmatch(_CODE, value)):
        return ""
    # One key in 64 starts with a slash too.
    is_path = re.match(r"~/|\.{1,2}/|/(?:[a-z._-]+(?:/|$)|Users/)", value)
    return "" if is_path else value


def _is_jumble(value: str) -> bool:
    """Letters whose case changes too often for a name."""
    pieces = re.findall("[A-Za-z]+", value)
    return len(value) >= 10 and len(re.findall("[a-z][A-Z]", value)) > 1 and not all(map(_is_words, pieces))


def _is_words(piece: str) -> bool:
    """Whether a person may have written this part of a name, such as `v2`, `ed25519` or `OAuth2AccessToken`."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", piece)
    if "".join(parts) != piece or sum(map(str.isdigit, parts)) > 1:
        return False
    if len(piece) < 8:
        return len(parts) < 3
    if piece.isdigit():
        return len(piece) < 11
    return len(piece) >= 3 * len(parts) and not re.search("[^aeiouyA-Z0-9]{5}|[A-Z]{6}|[a-z]{17}", piece)
