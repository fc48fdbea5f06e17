"""Memory types, and the layered registry that describes them to a model."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass

from flyto_memory.core.errors import ConfigError, InvalidEntry
from flyto_memory.core.escaping import one_line, xml_text

SCOPES = ("private", "local", "team", "org")
DEFAULT_TYPE = "project"
GUIDANCE = ("description", "when_to_save", "how_to_use", "body_structure")


@dataclass(frozen=True)
class TypeInfo:
    """One kind of memory. A "private" or "local" scope keeps its memories off every shared remote."""

    name: str
    _: KW_ONLY
    scope: str = "team"
    description: str = ""
    when_to_save: str = ""
    how_to_use: str = ""
    body_structure: str = ""
    examples: Sequence[str] = ()
    sort_order: int = 100

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"\w[\w-]{0,63}", self.name.strip()):
            raise InvalidEntry(f"{self.name!r} is not a type name; use up to 64 letters, digits, _ and -")
        if self.scope not in SCOPES:
            raise InvalidEntry(f"{self.scope!r} is not a scope; choose from {', '.join(SCOPES)}")
        examples = (self.examples,) if isinstance(self.examples, str) else tuple(self.examples)
        self.__dict__.update(name=self.name.strip().lower(), examples=examples)


_REASONED = "The point in one sentence, then a **Why:** line and a **How to apply:** line."
BUILT_IN = (
    TypeInfo(
        "user",
        scope="private",
        description="Who the user is: role, skills, goals and tastes.",
        when_to_save="The user tells you something lasting about themselves.",
        how_to_use="Pitch explanations and choices to this person.",
        examples=("Knows Go well and is new to React; explain hooks through Go ideas.",),
        sort_order=10,
    ),
    TypeInfo(
        "feedback",
        description="How the user wants the work done.",
        when_to_save="The user corrects you, or confirms an approach that was not obvious.",
        how_to_use="Follow it without being told again.",
        body_structure=_REASONED,
        examples=("Keep each commit to one purpose, because mixed ones were hard to revert.",),
        sort_order=20,
    ),
    TypeInfo(
        "project",
        description="Decisions, constraints and plans that the code and its history do not show.",
        when_to_save="You learn why something is so, or what is planned. Write dates in full.",
        how_to_use="Take it as background, and check it against the code before relying on it.",
        body_structure=_REASONED,
        examples=("Refunds drain before invoices, because the bank closes its window at noon.",),
        sort_order=30,
    ),
    TypeInfo(
        "reference",
        description="Where to find things outside the repository.",
        when_to_save="You learn of a dashboard, tracker or document, and what it is for.",
        how_to_use="Look there when the subject comes up.",
        examples=("Payment bugs are tracked on the PAY board.",),
        sort_order=40,
    ),
)


class TypeRegistry:
    """The known types. The nearest layer wins a name; a registry with no parent starts with the built-in four."""

    def __init__(self, *, parent: TypeRegistry | None = None) -> None:
        self._parent = parent
        self._own = {info.name: info for info in BUILT_IN} if parent is None else {}

    def register(self, info: TypeInfo) -> None:
        """Adds or overrides a type in this layer only."""
        if not isinstance(info, TypeInfo):
            raise InvalidEntry(f'register takes a TypeInfo, such as TypeInfo("decision"), not {type(info).__name__}')
        self._own[info.name] = info

    def get(self, name: str) -> TypeInfo | None:
        return self._own.get(name.strip().lower()) or (self._parent.get(name) if self._parent else None)

    def all(self) -> list[TypeInfo]:
        inherited = {info.name: info for info in self._parent.all()} if self._parent else {}
        return sorted({**inherited, **self._own}.values(), key=lambda info: (info.sort_order, info.name))

    def is_registered(self, name: str) -> bool:
        return self.get(name) is not None

    def parse(self, name: str | None) -> TypeInfo:
        """The type that a person or model means by `name`; "project" for none. Raises InvalidEntry if unknown."""
        info = self.get((name or "").strip() or DEFAULT_TYPE)
        if info is None:
            known = ", ".join(info.name for info in self.all())
            raise InvalidEntry(f'"{one_line(name or "", 64)}" is not a known type; choose from {known}')
        return info

    def render(self, *, format: str | None = None, model: str | None = None) -> str:
        """The types for a prompt, as "xml", "markdown" or "json". By default an Anthropic `model` id gets XML."""
        return render_types(self.all(), format=format, model=model)


def render_types(types: Sequence[TypeInfo], *, format: str | None = None, model: str | None = None) -> str:
    format = format or ("xml" if re.search("(?i)claude|anthropic", model or "") else "markdown")
    if format == "json":
        return json.dumps([asdict(info) for info in types], ensure_ascii=False, indent=2)
    if format == "xml":
        return "\n".join(["<types>", *map(_as_xml, types), "</types>"])
    if format == "markdown":
        return "\n\n".join(map(_as_markdown, types))
    raise ConfigError(f"{format!r} is not a format for types; choose from xml, markdown, json")


def _guidance(info: TypeInfo) -> list[tuple[str, str]]:
    pairs = [(key, getattr(info, key)) for key in GUIDANCE] + [("example", text) for text in info.examples]
    return [(key, text) for key, text in pairs if text]


def _as_xml(info: TypeInfo) -> str:
    pairs = [("name", info.name), ("scope", info.scope), *_guidance(info)]
    return "\n".join(
        ["<type>", *(f"  <{key}>{xml_text(' '.join(text.split()))}</{key}>" for key, text in pairs), "</type>"]
    )


def _as_markdown(info: TypeInfo) -> str:
    lines = (f"- {key.replace('_', ' ').capitalize()}: {one_line(text)}" for key, text in _guidance(info))
    return "\n".join([f"### {info.name} ({info.scope})", *lines])
