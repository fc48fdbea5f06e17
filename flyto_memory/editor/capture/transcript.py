"""Reads the turns of a conversation from plain text, or from a Claude Code or Codex transcript."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flyto_memory.core.encoding import decode
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.model import Turn
from flyto_memory.editor.capture.windows import spoken

_SPEAKERS = {
    **dict.fromkeys(["user", "human", "me", "you", "用户"], "user"),
    **dict.fromkeys(["assistant", "ai", "agent", "bot", "claude", "codex", "chatgpt", "gemini", "助手"], "assistant"),
    **dict.fromkeys(["tool", "tool output", "tool result", "function", "system", "developer"], "other"),
}
_WHO = "|".join(_SPEAKERS)
_ROLES = {**_SPEAKERS, "model": "assistant"}
_STAMP = r" {0,3}(?:\[[\d :/.TZAPM+-]{4,32}\] *)?"
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,32}m")
_LABEL = re.compile(rf"(?i){_STAMP}(?:#{{1,6}} +({_WHO})[:：]?\s*$|(?:\*\*)?({_WHO})(?:\*\*)? ?[:：](?:\*\*)?\s*)")
# Text copied from Claude Code's screen marks the user, the assistant, and a tool's call or output.
_SCREEN = re.compile(r"(?P<user>[>❯]\s)|(?P<other>[⏺●] [\w:. -]{1,60}(?<! )\(|\s*⎿|[✻∴╭] ?)|(?P<assistant>[⏺●]\s)")
# Both agents put context of their own into user messages, each piece as one block in a tag of its own.
_WRAPPED = re.compile(r"(?s)<([A-Za-z][\w-]*+)(?:\s[^<>]*+)?>.*</[A-Za-z][\w-]*+>")
_NOT_TYPED = ("# AGENTS.md instructions", "[Request interrupted", "<local-command-", "<command-")
_IDE_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:")
_FLAGS = ("ismeta", "issidechain", "iscompactsummary", "isapierrormessage")
_SAVING_TOOL = re.compile(r"memory_(?:save|edit|archive)$")
_SAVING_COMMAND = re.compile(r"flyto-memory(?: +--dir[ =]\S+)? +save ")


class Exchange(NamedTuple):
    """A turn, and whether the agent wrote a memory itself during it."""

    turn: Turn
    saved: bool = False


class Transcript(NamedTuple):
    """The turns of a transcript. `damaged` has the numbers of the lines or array items that could not be read."""

    exchanges: list[Exchange]
    damaged: list[int]


class _Said(NamedTuple):
    """One message or event. `who` is a speaker, or else "save" or "error" with the id of a tool call as `text`.

    It is "garbled" for a message whose speaker cannot be told.
    """

    who: str
    text: str


def read_transcript(data: bytes, *, folder: str | None = None) -> Transcript:
    """Reads the turns, without tool calls, their output or injected context. A write into `folder` counts as a save."""
    text = _COLOUR.sub("", decode(data)[0])
    if "\0" in text[:4096]:
        raise InvalidEntry("it is not text; give plain text, or a Claude Code or Codex transcript")
    lines = [line.rstrip("\r") for line in text.split("\n")]
    records, damaged = _records(text, lines)
    if records is None:
        is_screen = re.search(r"(?m)^[>❯]\s", text) and re.search(r"(?m)^⏺ |^ *⎿", text)
        return Transcript(_exchanges(_screen(lines) if is_screen else _plain(lines)), [])
    if not any(record.keys() & {"role", "payload", "message", "sessionid", "leafuuid"} for _, record in records):
        # Reading it as plain text would pass off whatever it holds as the user's word.
        problem = f"line {damaged[0]} is not valid JSON" if damaged else "it is JSON with no messages that we know"
        raise InvalidEntry(f"{problem}; give plain text, or a Claude Code or Codex transcript")
    # The agent may be in the middle of writing the last line.
    damaged = [number for number in damaged if number != len(lines)]
    events = [(number, said) for number, record in records for said in _read_record(record, folder)]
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


def _read_record(record: dict[str, Any], folder: str | None) -> Iterator[_Said]:
    if any(record.get(flag) for flag in _FLAGS):
        return
    # Codex repeats each message as an event, and both agents have other lines that hold text.
    kind = str(record.get("type", "message")).strip().lower()
    wrapper = "payload" if kind == "response_item" else "message" if kind in ("user", "assistant") else None
    message = record.get(wrapper) if wrapper else record
    if not isinstance(message, dict):
        return
    role, content = _ROLES.get(str(message.get("role", kind)).strip().lower()), message.get("content")
    nested = record.get("message") or record.get("payload")
    if ("role" in message and not role) or (not wrapper and isinstance(nested, dict) and "role" in nested):
        yield _Said("garbled", "")
        return
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    blocks = [block for block in blocks if isinstance(block, dict)] if isinstance(blocks, list) else []
    for block in [message, *blocks]:
        if block.get("type") in ("tool_use", "function_call", "custom_tool_call") and _saves(block, folder):
            yield _Said("save", str(block.get("id") or block.get("call_id")))
        elif block.get("type") == "tool_result" and block.get("is_error"):
            yield _Said("error", str(block.get("tool_use_id")))
    if role not in ("user", "assistant") or any(block.get("type") == "tool_result" for block in blocks):
        return
    texts = [block.get("text") for block in blocks if block.get("type") in ("text", "input_text", "output_text")]
    said = [_typed(text) if role == "user" else text for text in texts if isinstance(text, str)]
    yield _Said(role, "\n\n".join(filter(None, said)))


def _typed(text: str) -> str:
    """The part of a user message that the user typed."""
    text = spoken(Turn(text, "")).user
    if text.startswith("# "):
        text = _IDE_REQUEST.split(text, maxsplit=1)[-1].strip()
    return "" if text.startswith(_NOT_TYPED) or _WRAPPED.fullmatch(text) else text


def _saves(call: dict[str, Any], folder: str | None) -> bool:
    name, arguments = str(call.get("name")), call.get("input") or call.get("arguments")
    if name in ("Write", "Edit", "MultiEdit"):
        path = arguments.get("file_path") if isinstance(arguments, dict) else None
        if not (folder and isinstance(path, str) and os.path.isabs(path) and path.isprintable()):
            return False
        return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))
    is_shell = name in ("Bash", "shell", "shell_command", "exec_command")
    return bool(_SAVING_COMMAND.search(str(arguments)) if is_shell else _SAVING_TOOL.search(name))


def _plain(lines: list[str]) -> list[_Said]:
    """Reads plain text, where a line such as `User:` starts a message. With no such lines, it is all the user's."""
    messages: list[tuple[str, list[str]]] = [("user", [])]
    fenced = False
    for line in lines:
        if not fenced and (label := _LABEL.match(line)):
            line = line[label.end() :]
            messages.append((_SPEAKERS.get((label[1] or label[2]).lower(), "other"), []))
        fenced ^= line.count("```") % 2 == 1
        messages[-1][1].append(line)
    if "user" not in (who for who, _ in messages[1:]) and "assistant" not in (who for who, _ in messages):
        messages = [("user", lines)]
    return [_Said(who, "\n".join(text).strip()) for who, text in messages]


def _screen(lines: list[str]) -> list[_Said]:
    messages: list[tuple[str, list[str]]] = [("other", [])]
    for line in lines:
        if mark := _SCREEN.match(line):
            messages.append((str(mark.lastgroup), []))
        messages[-1][1].append(line[mark.end() :] if mark else line.removeprefix("  "))
    return [_Said(who, "\n".join(text).strip()) for who, text in messages]


def _exchanges(events: Iterable[_Said]) -> list[Exchange]:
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
