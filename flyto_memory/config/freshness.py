"""The [freshness] table."""

from __future__ import annotations

from flyto_memory.config.schema import Kind

KEYS: dict[str, Kind] = {}
