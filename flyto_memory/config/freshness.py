"""The [freshness] table. It is read even when absent, since freshness is on by default."""

from __future__ import annotations

import os

from flyto_memory.config.file import Config
from flyto_memory.config.schema import FLAG, Kind, table_of
from flyto_memory.stores.freshness_option import with_freshness
from flyto_memory.stores.options import Option, with_project

_HOURS = Kind("a number from 0 up, or inf", lambda value: type(value) in (int, float) and value >= 0)
KEYS = {
    "enabled": FLAG,
    "hours": _HOURS,
    "hours_by_type": table_of(_HOURS),
    "reminder": FLAG,
    "evidence": FLAG,
    "project": Kind("a full path", lambda value: isinstance(value, str) and os.path.isabs(os.path.expanduser(value))),
}


def options(config: Config) -> list[Option]:
    table = dict(config["freshness"])
    enabled, project = table.pop("enabled", True), table.pop("project", None)
    chosen = [with_freshness(**table)] if enabled else []
    if project:
        # Only for a folder that was opened with no project, as by --dir.
        fallback = with_project(os.path.expanduser(project))
        chosen.append(lambda settings: settings if settings.project else fallback(settings))
    return chosen
