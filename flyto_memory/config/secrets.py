"""The [secrets] table."""

from __future__ import annotations

from flyto_memory.config.file import Config
from flyto_memory.config.schema import FLAG, TEXTS
from flyto_memory.stores.options import Option, with_secret_guard

KEYS = {"enabled": FLAG, "allow": TEXTS}


def options(config: Config) -> list[Option]:
    return [with_secret_guard(**config["secrets"])]
