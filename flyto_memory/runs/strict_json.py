"""Turns a caller's value into JSON, or refuses it before any file is touched."""

from __future__ import annotations

import json
from collections.abc import Mapping

from flyto_memory.core.errors import InvalidEntry


def to_json(value: object, what: str) -> bytes:
    """One line of ASCII, which no reader can split at a Unicode line separator."""
    try:
        return json.dumps(_plain(value), allow_nan=False, separators=(",", ":")).encode()
    except RecursionError:
        problem = "it holds itself, or is nested too deeply"
    except (TypeError, ValueError) as error:
        problem = str(error)
    raise InvalidEntry(f"{what} cannot be written as JSON ({problem}); nothing was written")


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        # json would quietly turn 1 into "1", and lose a value when both are keys.
        if not all(isinstance(key, str) for key in value):
            raise TypeError("every key must be text")
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
