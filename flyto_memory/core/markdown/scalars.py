"""One header value: read as its writer meant it, written as strict YAML on one line."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False}
_YAML_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


def read_text(raw: str) -> str:
    """A value that is always text. Outside quotes, `#`, `: ` and the like are part of it."""
    raw = raw.strip()
    if not raw:
        return ""
    quote = raw[0]
    if quote in "\"'":
        inner = raw[1:-1]
        closed = len(raw) > 1 and raw[-1] == quote
        if closed and quote not in inner and "\\" not in inner and "\n" not in inner:
            return inner
        try:
            return _without_surrogates(str(_load(raw)))
        except ValueError:
            # Drop the quotes around a Windows path or an apostrophe, but not those of two phrases in one sentence.
            if closed and f"{quote} " not in inner:
                raw = inner
    elif quote in "|>" and re.match(r"[|>][-+\d]{0,2}\s*(?:\n|$)", raw):
        lines = [line.strip() for line in raw.split("\n")[1:]]
        return ("\n" if quote == "|" else " ").join(lines).strip()
    return " ".join(filter(None, map(str.strip, raw.split("\n")))) if "\n" in raw else raw


def read_word(raw: str) -> str | None:
    """A short value such as a type or a date, without its trailing comment; None when it is empty."""
    raw = raw.strip()
    if raw[:1] not in "\"'":
        raw = raw.partition(" #")[0].strip()
        if raw.lower() in ("~", "null", "[]"):
            return None
    return read_text(raw) or None


def read_value(raw: str) -> Any:
    """Any JSON value. Raises ValueError for a list or mapping that cannot be read."""
    text = raw.strip()
    if text[:1] in ("[", "{") or (raw.partition("\n")[0].strip()[:1] in "&#" and "\n" in raw):
        return _load(raw)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text[0] in "-0123456789" and re.fullmatch(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+(?:e[+-][0-9]+)?)?", text):
        return json.loads(text)
    return read_text(text)


def read_list(raw: str) -> tuple[str, ...]:
    """A list of text, written as a YAML list or with commas."""
    text = raw.strip()
    if text.lower() in ("", "~", "null"):
        return ()
    if text.startswith(("- ", "#")) and "\n" in raw:
        items = [line[2:] for line in map(str.strip, text.split("\n")) if line.startswith("- ")]
    elif text[0] == "#":
        items = [item.strip(" ,") for item in f" {text}".split(" #")]
    elif text[0] != "[":
        items = read_text(text).split(",")
    elif text[-1] == "]" and not any(char in text[1:-1] for char in "\"'[{"):
        items = text[1:-1].split(",")
    else:
        loaded = _load(text)
        return tuple(item if isinstance(item, str) else json.dumps(item) for item in loaded if item is not None)
    return tuple(filter(None, map(read_text, items)))


def _load(raw: str) -> Any:
    try:
        value = json.loads(raw)
    except (ValueError, RecursionError):
        from flyto_memory.core.markdown.yaml_values import ValueHandler

        value = ValueHandler().load_value(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), raw))
    if "\\" in raw or raw.count("[") + raw.count("{") > 32:
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except (UnicodeEncodeError, RecursionError):
            if not isinstance(value, str):
                raise ValueError("it is nested too deeply, or holds half a character") from None
    return value


def _without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def write_value(value: Any, *, nested: bool = False) -> str:
    """Strict YAML on one line, which YAML 1.1 and 1.2 readers both take back as `value`."""
    if isinstance(value, str):
        plain = r"[^\W\d_][\w ./+-]*" if nested else r"[^\W\d_][\w ./+,;()'?!=@%&*<>~$—–-]*"
        if re.fullmatch(plain, value) and value[-1] != " " and value.lower() not in _YAML_WORDS:
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda char: f"\\u{ord(char[0]):04x}", quoted)
    if isinstance(value, Mapping):
        pairs = (f"{write_value(k, nested=True)}: {write_value(v, nested=True)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(write_value(item, nested=True) for item in value) + "]"
    text = json.dumps(value)
    # YAML 1.1 takes 1e+20 for text; it wants a point.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text
