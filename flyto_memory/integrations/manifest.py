"""Describes the tools, types, formats and limits as JSON, for a program that integrates with us."""

from __future__ import annotations

import json
from typing import Any

from flyto_memory import __version__
from flyto_memory.agent import context
from flyto_memory.agent.tool_actions import READ_CHARS
from flyto_memory.agent.tool_specs import MOST_RESULTS, SPECS
from flyto_memory.core import names
from flyto_memory.core.markdown.migrations import current_version
from flyto_memory.core.store import Store
from flyto_memory.stores.inner import inner


def manifest(store: Store) -> dict[str, Any]:
    """The description of `store`. Keys are only ever added while `manifest_version` stays the same."""
    return {
        "manifest_version": 1,
        "name": "flyto-memory",
        "version": __version__,
        "tools": [{**spec.schema("input_schema"), "read_only": not spec.writes} for spec in SPECS],
        "types": json.loads(inner(store).types.render(format="json")),
        "formats": {
            "memory": {"version": current_version(), "extension": ".md", "header": "yaml", "encoding": "utf-8"},
            "folder": {"index": names.MEMORY_MD, "archive": names.ARCHIVE, "types": names.TYPES, "local": names.STATE},
            "context": {"open": context.OPEN, "close": context.CLOSE},
        },
        "limits": {
            "memory_bytes": names.MEMORY_BYTES,
            "header_bytes": names.HEADER_BYTES,
            "name_characters": names.NAME_CHARS,
            "description_characters": names.DESCRIPTION_CHARS,
            "batch_changes": names.BATCH_CHANGES,
            "index_lines": names.MEMORY_MD_LINES,
            "index_bytes": names.MEMORY_MD_BYTES,
            "default_context_bytes": context.BUDGET,
            "search_results": MOST_RESULTS,
            "read_characters": READ_CHARS,
        },
    }
