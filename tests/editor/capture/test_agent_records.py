import json

import pytest

from flyto_memory import Turn
from flyto_memory.editor.capture.transcript import read_transcript
from tests.editor.capture.test_transcript import codex_line, text, turns
from tests.editor.support import claude_line, json_lines

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


def result(content, is_error=True):
    return claude_line("user", [{"type": "tool_result", "tool_use_id": "1", "is_error": is_error, "content": content}])


def command(name, arguments, after=""):
    return claude_line("user", f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>{after}")


@pytest.mark.parametrize(
    ("line", "typed"),
    [
        (queued("Use tabs.", commandMode="prompt", origin={"kind": "human"}), "Use tabs."),
        (queued([text("Use tabs."), {"type": "image"}]), "Use tabs."),
        (queued("Build done", commandMode="task-notification"), None),
        (queued("From a peer", origin={"kind": "peer"}), None),
        (result(REFUSED + "Use tabs."), "Use tabs."),
        (result([text(REFUSED + "Use tabs.\n\nNote: The user's next message may hold a correction.")]), "Use tabs."),
        (result(REFUSED + "Read from a file", is_error=False), None),
        (result("Exit code 1\n" + REFUSED + "Printed by a command"), None),
        (command("/review", "and use tabs"), "/review and use tabs"),
        (command("/model", "opus", "\n<local-command-stdout>Set</local-command-stdout>\nUse tabs."), "Use tabs."),
        (command("/review", ""), None),
        ({"type": "api-request-blob", "message": {"role": "user", "content": "A copy"}}, None),
    ],
)
def test_what_the_user_types_while_claude_code_works_is_read_and_nothing_else(line, typed):
    source = json_lines(claude_line("user", "Go."), claude_line("assistant", "Going."), line)
    assert turns(source)[1:] == ([Turn(typed, "")] if typed else [])
    assert read_transcript(source.encode()).damaged == []


def gemini(key, kind, content, **fields):
    return {"id": key, "type": kind, "content": content, **fields}


GEMINI = [
    gemini("0", "user", [{"text": "<session_context>NO</session_context>"}]),
    gemini(
        "1",
        "user",
        [{"text": "<hook_context>NO</hook_context>\n\nUse tabs."}, {"text": "<hook_context>NO</hook_context>"}],
    ),
    gemini("2", "gemini", "Will"),
    gemini("2", "gemini", "Will do.", toolCalls=[{"name": "mcp_flyto-memory_memory_save", "status": "success"}]),
    gemini("3", "user", [{"functionResponse": {"response": {"output": "NO"}}}, {"text": "NO"}]),
    gemini("4", "info", "NO"),
    gemini("5", "user", [{"text": "See @a"}, {"text": "NO"}], displayContent=[{"text": "See @a"}]),
    gemini("6", "gemini", [{"text": "NO", "thought": True}, {"text": "Seen."}]),
]
SUMMARY = [
    gemini("7", "user", [{"text": "<state_snapshot>NO</state_snapshot>"}]),
    gemini("8", "gemini", [{"text": "Got it."}]),
    gemini("9", "user", [{"text": "See @a"}]),
    {"$patch": {"removeIds": list("0123456")}},
]
SAVE = {"type": "tool", "tool": "flyto-memory_memory_save", "state": {"status": "completed", "output": "NO"}}
OPENCODE = [
    {"info": {"role": "user", "summary": {}}, "parts": [text("Use tabs."), {**text("NO"), "synthetic": True}]},
    {"info": {"role": "assistant"}, "parts": [text("NO", "reasoning"), SAVE, text("Will do.")]},
    {"info": {"role": "assistant", "summary": True}, "parts": [text("NO")]},
    {"info": {"role": "user"}, "parts": [text("See @a"), {"type": "file"}]},
    {"info": {"role": "assistant"}, "parts": [text("Seen.")]},
]


@pytest.mark.parametrize(
    "source",
    [
        json_lines({"sessionId": "s"}, *GEMINI, {"$set": {"lastUpdated": "now"}}, *SUMMARY),
        json_lines({"sessionId": "s"}, {"$set": {"messages": GEMINI}}),
        json.dumps({"sessionId": "s", "messages": GEMINI}, indent=2),
        json.dumps({"info": {"id": "s"}, "messages": OPENCODE}, indent=2),
    ],
    ids=["gemini", "gemini's checkpoint", "gemini's older file", "opencode"],
)
def test_gemini_and_opencode_transcripts_give_their_turns_and_saves(source):
    expected = [(Turn("Use tabs.", "Will do."), True), (Turn("See @a", "Seen."), False)]
    assert read_transcript(source.encode()) == (expected, [])


@pytest.mark.parametrize(("status", "saved"), [("completed", True), ("failed", False), (None, True)])
def test_a_save_from_codexs_script_counts_unless_it_failed(status, saved):
    call = {"type": "custom_tool_call", "name": "exec", "input": "await tools.mcp__flyto_memory__memory_save({})"}
    lines = [codex_line("user", "Keep it."), {"type": "response_item", "payload": call}]
    if status:
        item = {"type": "McpToolCall", "id": "1", "tool": "memory_save", "status": status}
        lines.append({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    assert read_transcript(json_lines(*lines).encode()).exchanges[0].saved == saved
