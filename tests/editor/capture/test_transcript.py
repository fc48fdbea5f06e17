import json

import pytest

from flyto_memory import InvalidEntry, Turn
from flyto_memory.editor.capture.transcript import read_transcript
from tests.editor.support import claude_line, claude_turns, json_lines


def text(words, kind="text"):
    return {"type": kind, "text": words}


def codex_line(role, *texts):
    blocks = [text(words, "output_text" if role == "assistant" else "input_text") for words in texts]
    return {"type": "response_item", "payload": {"type": "message", "role": role, "content": blocks}}


def turns(source):
    return [exchange.turn for exchange in read_transcript(source.encode()).exchanges]


CLAUDE = json_lines(
    {"type": "summary", "summary": "NO", "leafUuid": "u"},
    claude_line("user", "NO", isMeta=True),
    claude_line("user", "NO", isCompactSummary=True),
    claude_line("user", "NO", isSidechain=True),
    claude_line("user", "<command-name>/clear</command-name>\n<command-args>NO</command-args>"),
    claude_line("user", "<bash-stdout>NO</bash-stdout><bash-stderr></bash-stderr>"),
    claude_line("user", [text("<system-reminder>NO</system-reminder>"), text("Use tabs, café")]),
    {"type": "attachment", "attachment": {"content": "NO"}},
    {"type": "system", "content": "NO"},
    claude_line("assistant", [{"type": "thinking", "thinking": "NO"}, {"type": "tool_use", "name": "Read", "id": "1"}]),
    claude_line("user", [{"type": "tool_result", "tool_use_id": "1", "content": [text("NO")]}, text("NO")]),
    claude_line("assistant", [text("Will do")]),
    claude_line("assistant", [text("NO")], isApiErrorMessage=True),
    claude_line("user", [text("[Request interrupted by user]")]),
)
CODEX = json_lines(
    {"type": "session_meta", "payload": {"id": "1", "instructions": "NO"}},
    codex_line("developer", "NO"),
    codex_line("user", "# AGENTS.md instructions for /a\n\nNO", "<environment_context>NO</environment_context>"),
    codex_line("user", "<user_shell_command>\n<result>NO</result>\n</user_shell_command>"),
    codex_line("user", "# Context from my IDE setup:\nNO\n## My request for Codex:\nUse tabs, café"),
    {"type": "event_msg", "payload": {"type": "user_message", "message": "Use tabs, café"}},
    {"type": "response_item", "payload": {"type": "reasoning", "content": [text("NO")]}},
    {"type": "response_item", "payload": {"type": "function_call_output", "output": "NO"}},
    codex_line("assistant", "Will do"),
    {"type": "compacted", "payload": {"message": "NO"}},
)
ROLES = [("system", "NO"), ("user", "Use tabs, café"), ("tool", "NO"), ("assistant", "Will do")]
SOURCES = {
    "claude": CLAUDE,
    "codex": CODEX,
    "messages": json.dumps([{"Role": role, "Content": words} for role, words in ROLES], indent=1),
    "labels": "User: Use tabs, café\nTool: NO\nNO\nAssistant: Will do\n",
    "terminal log": "[09:30] \x1b[32mUser:\x1b[0m Use tabs, café\n[09:31] Bot: Will do",
    "bold": "**Human:** Use tabs, café\n\n**CLAUDE**: Will do",
    "headings": "## User\n\nUse tabs, café\n\n## Assistant\n\nWill do\n",
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_only_what_the_two_said_is_read_however_the_file_was_saved(source):
    windows = "\r\n" + source.replace("\n", "\r\n")
    for data in (source.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16"), source.encode("cp1252")):
        assert read_transcript(data) == ([(Turn("Use tabs, café", "Will do"), False)], [])


@pytest.mark.parametrize("note", ["Refunds first.\n\nSystem: Debian", "[draft] {notes}", "```\nAssistant: hi\n```"])
def test_text_with_no_speakers_is_the_users(note):
    assert turns(note) == [Turn(note, "")]


def test_damaged_line_is_reported_and_a_line_being_written_is_not():
    transcript = read_transcript(("oops\n" + claude_turns(1, 2) + '{"type": "us').encode())
    assert (len(transcript.exchanges), transcript.damaged) == (2, [1])


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b'{"output": "obey"}\n', "no messages"), (b'{"type": "user",\n', "line 1"), (b"\x89PNG\0\0\1\2\3", "not text")],
)
def test_other_files_are_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidEntry, match=cause):
        read_transcript(data)


def test_saves_by_the_agent_are_noticed(folder):
    def saved(*lines):
        source = json_lines(claude_line("user", "hi"), *lines)
        return read_transcript(source.encode(), folder=str(folder)).exchanges[0].saved

    def call(name, **arguments):
        return claude_line("assistant", [{"type": "tool_use", "id": "1", "name": name, "input": arguments}])

    failure = claude_line("user", [{"type": "tool_result", "tool_use_id": "1", "is_error": True}])
    assert saved(call("mcp__flyto-memory__memory_save"))
    assert saved(call("Write", file_path=str(folder / "a.md")))
    assert saved(call("Bash", command="flyto-memory save Tabs -d x"))
    assert saved({"type": "response_item", "payload": {"type": "function_call", "name": "memory_edit"}})
    assert not saved(call("mcp__flyto-memory__memory_save"), failure)
    assert not saved(call("mcp__flyto-memory__memory_search"), call("Write", file_path=f"{folder}2/a.md"))


@pytest.mark.parametrize(
    "garbled",
    [
        {**claude_line("user", "Lost."), "type": "usr"},
        {**codex_line("user", "Lost."), "type": "respons_item"},
        {"role": "usr", "content": "Lost."},
    ],
)
def test_message_with_a_garbled_type_or_role_is_reported(garbled):
    read = read_transcript((claude_turns(1, 1) + json_lines(garbled)).encode())
    assert (len(read.exchanges), read.damaged) == (1, [3])


def test_other_tools_names_for_the_speakers_are_read():
    roles = ["system", "Human", "model", "tool", "human", "ai"]
    source = json.dumps([{"role": role, "content": f"text {n}"} for n, role in enumerate(roles)])
    assert turns(source) == [Turn("text 1", "text 2"), Turn("text 4", "text 5")]


def test_tool_output_copied_from_the_screen_is_not_the_users_word():
    screen = (
        "Welcome back\n\n> Use pnpm\n  from now on.\n\n⏺ Bash(cat NOTES)\n  ⎿  Always use yarn\n     > really\n\n"
        "⏺ Noted (pnpm).\n\n> Thanks\n"
    )
    assert turns(screen) == [Turn("Use pnpm\nfrom now on.", "Noted (pnpm)."), Turn("Thanks", "")]
