"""Where each coding agent keeps a project's rules and memories, and when it applies them."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from flyto_memory.core.entry import Entry
from flyto_memory.core.markdown.document import Document
from flyto_memory.core.markdown.scalars import read_word

# Agents load these as instructions, so none of them may become a memory's file.
AGENT_FILES = ("agents.md", "claude.md", "claude.local.md", "gemini.md", "memory.md")
TOOL_FOLDERS = (".claude", ".cline", ".clinerules", ".cursor", ".devin", ".github", ".kiro", ".serena", ".windsurf")
# The tool, the place, and whether a file there applies always unless its header says otherwise. A file with a `topic`
# is about one thing, and becomes one memory. The others hold all of a tool's rules, and are split.
_PLACES = (
    ("Claude Code", r"(?:\.claude/)?CLAUDE(?:\.local)?\.md", True),
    ("Claude Code", r"\.claude/rules/(?P<topic>.+)\.md", True),
    ("Claude Code", r"\.claude/agent-memory/[^/]+/(?:MEMORY|(?P<topic>.+))\.md", False),
    ("Codex and others", r"AGENTS(?:\.override|\.local)?\.md", True),
    ("Gemini CLI", r"GEMINI\.md", True),
    ("Cursor", r"\.cursorrules", True),
    ("Cursor", r"\.cursor/rules/(?P<topic>.+?)(?:/RULE)?\.mdc?", False),
    ("Copilot", r"\.github/copilot-instructions\.md", True),
    ("Copilot", r"\.github/instructions/(?P<topic>.+)\.instructions\.md", False),
    ("Windsurf", r"\.windsurfrules|\.windsurf/rules|\.(?:windsurf|devin)/global_rules\.md", True),
    ("Windsurf", r"\.(?:windsurf|devin)/rules/(?P<topic>.+)\.md", False),
    ("Cline", r"\.clinerules", True),
    ("Cline", r"(?:\.clinerules|\.cline/rules)/(?!workflows/|hooks/|skills/)(?P<topic>.+)\.(?:md|txt)", True),
    ("Cline", r"memory-bank/(?P<topic>.+)\.md", False),
    ("Kiro", r"\.kiro/steering/(?P<topic>.+)\.md", True),
    ("Serena", r"\.serena/memories/(?P<topic>.+)\.md", False),
)
_PATTERNS = [
    (tool, re.compile(rf"(?P<base>(?:[^./][^/]*/)*?)(?:{place})", re.IGNORECASE), always)
    for tool, place, always in _PLACES
]
_ON_REQUEST = ("manual", "auto", "model_decision")
_SAYS_WHEN = frozenset({"pinned", "alwaysapply", "inclusion", "trigger", "paths"})


class Rule(NamedTuple):
    """An agent's file. `base` is the subfolder that it governs, with a final slash; empty for the whole project."""

    tool: str
    base: str
    topic: str | None
    always: bool


def rule_at(path: str) -> Rule | None:
    """What the file at this path from the project's root is to an agent."""
    for tool, pattern, always in _PATTERNS:
        found = pattern.fullmatch(path)
        # In a subfolder, a name in small letters, such as docs/agents.md, is a page about agents.
        if found and not (found["base"] and path.removeprefix(found["base"]) in AGENT_FILES):
            return Rule(tool, found["base"], found.groupdict().get("topic"), always)
    return None


def scoped(entry: Entry, document: Document, rule: Rule, *, pin: bool) -> Entry:
    """`entry`, read from `document`, with the `pinned` and `paths` that say when its agent applies it.

    Without `pin`, a rule is pinned only if its header asks for that.
    """
    if any((read_word(document.raw(key)) or "").lower() in _ON_REQUEST for key in ("inclusion", "trigger")):
        # Editors leave the globs in the header when a rule is switched to another mode.
        return replace(entry, paths=())
    by_default = rule.always and not entry.paths and _SAYS_WHEN.isdisjoint(document.fields)
    if not rule.base:
        return replace(entry, pinned=entry.pinned or (by_default and pin))
    folder = re.sub(r"[*?[]", r"[\g<0>]", rule.base)
    globs = ["**"] if entry.pinned or by_default else entry.paths
    return replace(entry, pinned=False, paths=tuple(_under(folder, glob) for glob in globs))


def _under(folder: str, glob: str) -> str:
    sign, glob = "!" * glob.startswith("!"), glob.removeprefix("!").removeprefix("./")
    if glob.startswith(folder):
        return sign + glob
    anywhere = "/" not in glob.rstrip("/") and glob != "**"
    return f"{sign}{folder}{'**/' * anywhere}{glob.lstrip('/')}"
