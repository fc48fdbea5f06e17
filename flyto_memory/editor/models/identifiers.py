"""Finds the paths and identifiers in a text: what a summary most often drops, and a search most often needs."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"`([^`\n]{1,200}+)`|(\w++://[!#-&*-;=?-Z^_a-~]++|[\w.~$@/\\-]++(?:::[\w.]++)*+(?:\(\))?)", re.ASCII
)
_SHAPES = re.compile(
    r"://|::|\(\)$|^--[a-z]|^\$[A-Za-z]|\w@\w"  # URL, call, flag, variable, address
    r"|^[.~]*/\w|\w/$|\w\\\w|[A-Za-z].*/.*/|/.*\.[A-Za-z]|^(?:src|lib|apps?|tests?|docs|bin|cmd|pkg|scripts)/"  # path
    r"|^\.[a-z]{2}|\w\w\.[A-Za-z]\w*$|\w\.[A-Za-z]{2}"  # file or dotted name, but not "e.g"
    r"|[A-Za-z0-9]_+[A-Za-z0-9]|[a-z]{2}[A-Z]|^[A-Z]{2,}-\d+$"  # snake_case, camelCase, TICKET-12
)


def identifiers(text: str) -> list[str]:
    found = []
    for quoted, bare in _TOKEN.findall(text):
        word = bare.rstrip(".,;:-").strip("_")
        if quoted.strip():
            found.append(quoted.strip().removesuffix("()"))
        elif len(word) <= 300 and _SHAPES.search(word):
            found.append(word.removesuffix("()"))
    return list(dict.fromkeys(filter(None, found)))


def missing(source: str, target: str) -> list[str]:
    """The identifiers of `source` that `target` lacks. A longer name that holds one does not count."""

    def is_kept(word: str) -> bool:
        pattern = rf"(?<![A-Za-z0-9])(?<![A-Za-z0-9]_){re.escape(word)}(?!_?[A-Za-z0-9])"
        return word in target and re.search(pattern, target) is not None

    return [word for word in identifiers(source) if not is_kept(word)]
