"""The [secrets] table."""

from __future__ import annotations

from flyto_memory.config.file import Config
from flyto_memory.config.schema import FLAG, TEXTS, Kind
from flyto_memory.core.secrets import RULES
from flyto_memory.stores.options import Option, with_secret_guard


def _is_allowable(text: str) -> bool:
    return text in RULES or (len(text) == 12 and not text.strip("0123456789abcdef"))


_ALLOWED = Kind(
    "a list of finding ids, as an error or doctor gives them, and rule names such as jwt",
    lambda value: TEXTS.accepts(value) and all(map(_is_allowable, value)),
)
KEYS = {"enabled": FLAG, "allow": _ALLOWED}


def options(config: Config) -> list[Option]:
    return [with_secret_guard(**config["secrets"])]
