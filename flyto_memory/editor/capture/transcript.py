"""Reads the turns of a conversation from plain text, or from a coding agent's transcript."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.model import Turn
from flyto_memory.editor.capture.agent_records import SPEAKERS, Said, is_known, read_records

_ADVICE = "give plain text, or a transcript of Claude Code, Codex, Gemini CLI or OpenCode"
_WHO = "|".join(SPEAKERS)
_STAMP = r" {0,3}(?:\[[\d :/.TZAPM+-]{4,32}\] *)?"
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,32}m")
_LABEL = re.compile(rf"(?i){_STAMP}(?:#{{1,6}} +({_WHO})[:：]?\s*$|(?:\*\*)?({_WHO})(?:\*\*)? ?[:：](?:\*\*)?\s*)")
# Text copied from Claude Code's screen marks the user, the assistant, and a tool's call or output.
_SCREEN = re.compile(r"(?P<user>[>❯]\s)|(?P<other>[⏺●] [\w:. -]{1,60}(?<! )\(|\s*⎿|[✻∴╭] ?)|(?P<assistant>[⏺●]\s)")


class Exchange(NamedTuple):
    """A turn, and whether the agent wrote a memory itself during it."""

    turn: Turn
    saved: bool = False


class Transcript(NamedTuple):
    """The turns of a transcript. `damaged` has the numbers of the lines or array items that could not be read."""

    exchanges: list[Exchange]
    damaged: list[int]


def read_transcript(data: bytes, *, folder: str | None = None) -> Transcript:
    """Reads the turns, without tool calls, their output or injected context. A write into `folder` counts as a save."""
    text = _COLOUR.sub("", decode(data)[0])
    if "\0" in text[:4096]:
        raise InvalidEntry(f"it is not text; {_ADVICE}")
    lines = [line.rstrip("\r") for line in text.split("\n")]
    records, damaged = _records(text, lines)
    if records is None:
        is_screen = re.search(r"(?m)^[>❯]\s", text) and re.search(r"(?m)^⏺ |^ *⎿", text)
        return Transcript(_exchanges(_screen(lines) if is_screen else _plain(lines)), [])
    if not any(is_known(record) for _, record in records):
        # Reading it as plain text would pass off whatever it holds as the user's word.
        problem = f"line {damaged[0]} is not valid JSON" if damaged else "it is JSON with no messages that we know"
        raise InvalidEntry(f"{problem}; {_ADVICE}")
    # The agent may be in the middle of writing the last line.
    damaged = [number for number in damaged if number != len(lines)]
    events = list(read_records(records, folder))
    damaged += [number for number, said in events if said.who == "garbled"]
    return Transcript(_exchanges(said for _, said in events), sorted(damaged))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, object_hook=lambda pairs: {key.lower(): value for key, value in pairs.items()})
    except (ValueError, RecursionError):
        return None


def _records(text: str, lines: list[str]) -> tuple[list[tuple[int, dict[str, Any]]] | None, list[int]]:
    """The numbered objects of a JSON or JSON Lines file, or None for plain text, and the numbers of the rest."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    starts_as_json = re.match(r'\s*+(?:\[\s*+)?\{\s*+"', text)
    if not starts_as_json and sum(line.startswith('{"') for _, line in filled) * 2 <= len(filled):
        return None, []
    whole = _parsed(text)
    if isinstance(whole, dict):
        whole = whole.get("messages", [whole])
    if isinstance(whole, list):
        values = list(enumerate(whole, 1))
    else:
        values = [(number, _parsed(line.rstrip().removesuffix(","))) for number, line in filled]
    records = [(number, value) for number, value in values if isinstance(value, dict)]
    return records, [number for number, value in values if not isinstance(value, dict)]


def _plain(lines: list[str]) -> list[Said]:
    """Reads plain text, where a line such as `User:` starts a message. With no such lines, it is all the user's."""
    messages: list[tuple[str, list[str]]] = [("user", [])]
    fenced = False
    for line in lines:
        if not fenced and (label := _LABEL.match(line)):
            line = line[label.end() :]
            messages.append((SPEAKERS.get((label[1] or label[2]).lower(), "other"), []))
        fenced ^= line.count("```") % 2 == 1
        messages[-1][1].append(line)
    if "user" not in (who for who, _ in messages[1:]) and "assistant" not in (who for who, _ in messages):
        messages = [("user", lines)]
    return [Said(who, "\n".join(text).strip()) for who, text in messages]


def _screen(lines: list[str]) -> list[Said]:
    messages: list[tuple[str, list[str]]] = [("other", [])]
    for line in lines:
        if mark := _SCREEN.match(line):
            messages.append((str(mark.lastgroup), []))
        messages[-1][1].append(line[mark.end() :] if mark else line.removeprefix("  "))
    return [Said(who, "\n".join(text).strip()) for who, text in messages]


def _exchanges(events: Iterable[Said]) -> list[Exchange]:
    turns: list[tuple[list[str], list[str], set[str]]] = []
    for who, text in events:
        if not text:
            continue
        if not turns or (who == "user" and (turns[-1][1] or turns[-1][2])):
            turns.append(([], [], set()))
        user, assistant, saves = turns[-1]
        if who == "save":
            saves.add(text)
        elif who == "error":
            saves.discard(text)
        elif who in ("user", "assistant"):
            (user if who == "user" else assistant).append(text)
    return [
        Exchange(Turn("\n\n".join(user), "\n\n".join(assistant)), bool(saves))
        for user, assistant, saves in turns
        if user or assistant
    ]
