"""The python-frontmatter handler for header values too rich for the line reader. Slow to import."""

from __future__ import annotations

import re
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler


class _Loader(yaml.SafeLoader):
    """Knows only JSON's scalars, so that `no`, `12:30` and dates stay text, and expands no alias."""

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent) or event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise yaml.YAMLError("aliases and tags are not expanded")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in (
    ("null", r"(?:~|null|Null|NULL|)$"),
    ("bool", r"(?:true|True|TRUE|false|False|FALSE)$"),
    ("int", r"-?(?:0|[1-9]\d{0,99})$"),
    ("float", r"-?(?:0|[1-9]\d*)\.\d+(?:e[+-]\d+)?$"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)


class ValueHandler(YAMLHandler):
    """Loads one value at a time, so that one bad line spoils no other."""

    def load_value(self, text: str) -> Any:
        """The value that follows a key's colon. Raises ValueError when it is not plain YAML."""
        try:
            return self.load(f"value: {text}", Loader=_Loader)["value"]
        except (yaml.YAMLError, RecursionError, TypeError, KeyError):
            raise ValueError("it is not valid YAML, or it uses an alias") from None


def load_plain(text: str) -> Any:
    """A whole YAML text, read by the same rules as a header's value. Raises ValueError when it is not plain YAML."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, TypeError):
        raise ValueError("it is not valid YAML, or it uses an alias") from None


def first_bad_line(header: str) -> int | None:
    """The line, from 1, at which a strict YAML reader gives up. Nothing is built, so no alias is expanded."""
    try:
        for _ in yaml.parse(header, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            pass
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return mark.line + 1 if mark else 1
    return None
