"""Lists the public surface, one fact a line. To pin new facts: python -m tests.compatibility.surface"""

import dataclasses
import enum
import importlib
import inspect
from pathlib import Path

import click

from flyto_memory.agent.tool_specs import SPECS
from flyto_memory.agent.tools import Tools
from flyto_memory.cli.main import cli
from flyto_memory.config.schema import SECTIONS, section_module
from flyto_memory.folder.history import Batch

PINNED = Path(__file__).with_name("surface.txt")
NAMED_IN_THE_MANUAL = {"flyto_memory.integrations.anthropic_tool": ["MemoryTool"]}
# Programs get these from a public call, and never import or build them.
RETURNED = {"Conversation.tools": Tools, "FileStore.history[]": Batch}


def surface():
    facts = set()
    for module_name in ("flyto_memory", "flyto_memory.helpers", "flyto_memory.testing", *NAMED_IN_THE_MANUAL):
        module = importlib.import_module(module_name)
        for name in NAMED_IN_THE_MANUAL.get(module_name) or module.__all__:
            facts.update(describe(f"{module_name}.{name}".removeprefix("flyto_memory."), getattr(module, name)))
    for label, kind in RETURNED.items():
        facts.update(fact for fact in describe(label, kind) if fact.startswith(label + "."))
    facts.update(describe_command("flyto-memory", cli))
    facts.update(f"config {section}.{key}" for section in SECTIONS for key in section_module(section).KEYS)
    for tool in SPECS:
        facts.add(f"tool {tool.name} requires {sorted(tool.parameters['required'])}")
        facts.update(f"tool {tool.name} {argument}" for argument in tool.parameters["properties"])
    return facts


def describe(label, value):
    """Facts that an added optional argument or member leaves true, and any other change makes false."""
    yield label
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from describe_signature(label, value)
    if not inspect.isclass(value):
        return
    ours = [base for base in value.__mro__ if base.__module__.startswith("flyto_memory")]
    members = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base)) if name[0] != "_"}
    if issubclass(value, BaseException):
        yield from (f"{label} is a {base.__name__}" for base in value.__mro__[1:-3])
    if issubclass(value, enum.Enum):
        yield from (f"{label}.{member.name} = {member.value}" for member in value)
        return
    if getattr(value, "_is_protocol", False):
        yield f"{label} has exactly {sorted(members)}"
    elif dataclasses.is_dataclass(value) or hasattr(value, "_fields") or any("__init__" in vars(b) for b in ours):
        yield from describe_signature(label, value)
    for name in members:
        if not name.startswith("test_"):
            member = getattr(value, name, None)
            yield from describe(f"{label}.{name}", member if inspect.isroutine(member) else None)


def describe_signature(label, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self" and p.name[0] != "_"]
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{label}{' is async and' * inspect.iscoroutinefunction(function)} requires {required}"
    for position, parameter in enumerate(parameters):
        place = "keyword" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else position
        plain = isinstance(parameter.default, str | int | float | None)
        yield f"{label}({place}: {parameter.name}{f' = {parameter.default}' if plain else ''})"


def describe_command(label, command):
    yield f"{label} requires {[parameter.name for parameter in command.params if parameter.required]}"
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter)}"]
        else:
            spellings = [
                flag + " VALUE" * (not parameter.is_flag) for flag in parameter.opts + parameter.secondary_opts
            ]
        yield from (f"{label} {spelling}" for spelling in spellings)
        yield from (f"{label} {spellings[-1]} takes {choice}" for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from describe_command(f"{label} {name}", command.get_command(None, name))


if __name__ == "__main__":
    pinned = PINNED.read_text(encoding="utf-8").splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(fact + "\n" for fact in sorted(surface().union(pinned))), encoding="utf-8")
