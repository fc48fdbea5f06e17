"""The one definition of the model's tools, and the check of a call's arguments against it."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from flyto_memory.core.errors import InvalidEntry

MOST_RESULTS = 20
_TEXTS = {"type": "array", "items": {"type": "string"}}


class ToolSpec(NamedTuple):
    """One tool's definition. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    writes: bool = False
    excused: tuple[str, ...] = ()  # required by the schema, but the tool itself judges whether it can do without

    def schema(self, key: str = "parameters") -> dict[str, Any]:
        """A copy that the caller may change, with the parameters under the `key` that its API wants."""
        return {"name": self.name, "description": self.description, key: json.loads(json.dumps(self.parameters))}


def _takes(*required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _texts(description: str) -> dict[str, Any]:
    return {**_TEXTS, "description": description}


_NAME = _text("The memory's name or path.")
_TRIGGERS = {
    "recall_when": _texts("4 or 5 short phrases that the user would type when this matters."),
    "paths": _texts("Globs of the files it concerns."),
    "commands": _texts("Starts of commands, such as git stash, that must not run before it is read."),
    "errors": _texts("Exact text from error messages that it explains."),
}
# Every request carries these, so what the guide says is not said again.
SPECS = (
    ToolSpec(
        "memory_search",
        "Search the notes from earlier conversations about this user and project. Returns excerpts, best first.",
        _takes(
            "query",
            query=_text("Words likely to be in the note. Empty lists the newest."),
            limit={"type": "integer", "minimum": 1, "maximum": MOST_RESULTS, "description": "Default 5."},
        ),
    ),
    ToolSpec(
        "memory_read",
        "Read one memory in full.",
        _takes(
            "name",
            name=_NAME,
            offset={"type": "integer", "minimum": 0, "description": "Where to go on in a long memory."},
        ),
    ),
    ToolSpec(
        "memory_save",
        "Save one lasting fact for later conversations. An existing name replaces that memory.",
        _takes(
            "name",
            "description",
            "content",
            name=_text("A short, specific title."),
            description=_text("One line: what it holds and when it matters."),
            content=_text("The fact in markdown, with why, and how to apply it."),
            type=_text("user (private), feedback (how to work), project (default), reference, or a custom type."),
            tags=_texts("A few labels."),
            **_TRIGGERS,
        ),
        writes=True,
    ),
    ToolSpec(
        "memory_edit",
        "Replace text that occurs once in a memory's content or description, or set its lists as in memory_save.",
        _takes(
            "name",
            "old_string",
            "new_string",
            name=_NAME,
            old_string=_text("The exact text; empty for lists alone."),
            new_string=_text("Empty removes it."),
            **dict.fromkeys(_TRIGGERS, _TEXTS),
        ),
        writes=True,
        excused=("old_string", "new_string"),
    ),
    ToolSpec(
        "memory_archive",
        "Retire a memory that no longer holds. The user can restore it.",
        _takes("name", name=_NAME, reason=_text("Why it no longer holds.")),
        writes=True,
    ),
)


def offered(read_only: bool) -> list[ToolSpec]:
    return [spec for spec in SPECS if not (read_only and spec.writes)]


def parsed(arguments: object) -> dict[str, Any]:
    """Arguments as a mapping. OpenAI's API gives them as JSON text."""
    if isinstance(arguments, str | bytes):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            raise InvalidEntry("the arguments are not valid JSON; send one JSON object") from None
    if not isinstance(arguments, Mapping | None):
        raise InvalidEntry("the arguments must be one JSON object")
    return dict(arguments or {})


def checked(spec: ToolSpec, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, checked against `spec`. A null counts as absent, and one InvalidEntry names every fault."""
    properties, required = spec.parameters["properties"], spec.parameters["required"]
    given = {key: value for key, value in arguments.items() if value is not None}
    faults = [f"{key} is missing" for key in required if key not in (*given, *spec.excused)]
    faults += [f"{str(key)[:40]} is not an argument" for key in given if key not in properties][:5]
    for key, schema in properties.items():
        if key in given:
            try:
                given[key] = _value(given[key], schema)
            except ValueError as error:
                faults.append(f"{key} must be {error}")
    if faults:
        usage = ", ".join(key if key in required else f"{key} (optional)" for key in properties)
        raise InvalidEntry(f"{'; '.join(faults)}. {spec.name} takes {usage}")
    return given


def _value(value: Any, schema: Mapping[str, Any]) -> Any:
    """One checked argument. To save the model a retry, it takes a number or list as text, and caps a large number."""
    if schema["type"] == "integer":
        whole = isinstance(value, float) and value.is_integer()
        if whole or (isinstance(value, str) and value.isdecimal() and len(value) < 10):
            value = int(value)
        if type(value) is not int or value < schema["minimum"]:
            raise ValueError(f"a whole number from {schema['minimum']} up")
        return min(value, schema.get("maximum", value))
    if schema["type"] == "array":
        if isinstance(value, str):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            raise ValueError("a list of strings")
    elif not isinstance(value, str):
        raise ValueError("a string")
    return value
