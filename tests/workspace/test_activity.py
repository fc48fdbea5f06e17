import asyncio
import json
import os
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from flyto_memory import Entry, FileStore, InvalidEntry, Turn, capture
from flyto_memory.folder.activity import log
from flyto_memory.integrations.hooks.events import HookCall
from flyto_memory.integrations.hooks.tools import ToolHook
from flyto_memory.stores.inner import inner
from flyto_memory.testing import ScriptedModel
from flyto_memory.workspace.activity.reading import activity, by_day, moment_of
from flyto_memory.workspace.workspace import Workspace
from tests.in_process import command

ASK = "ship the walrus release, says Zebediah"


@pytest.fixture
def memory():
    with FileStore.for_project() as store:
        store.save(Entry("Walrus", content="Tag first.", recall_when=["ship the walrus release"]))
        store.save(Entry("Stash", content="Worktrees share it.", commands=["git stash"]))
        yield store


def event_of(name, **fields):
    return {"hook_event_name": name, "session_id": "one", "cwd": os.getcwd(), **fields}


def hook(name="UserPromptSubmit", agent="claude-code", **fields):
    """The text for the agent, and the lines for the user."""
    with closing(HookCall(agent, event_of(name, **fields), None)) as call:
        text = call.answer(25)
        lines = call.witness.lines()
        call.follow_up()
    return text, lines


def shown():
    return [row for row in command("activity", "--json").json if row["kind"] == "shown"]


def traces(word, *places):
    files = (path for place in places for path in Path(place).rglob("*") if path.is_file())
    return [str(path) for path in files if word.lower().encode() in path.read_bytes().lower()]


def test_a_prompt_leaves_what_was_shown_to_whom_and_why_but_none_of_its_text(memory, home):
    text, lines = hook(prompt=ASK, agent="codex")
    (row,) = shown()
    assert (row["agent"], row["on"], row["characters"]) == ("codex", "prompt", len(text))
    (found,) = row["memories"]
    assert (found["name"], found["how"], found["reasons"][0]) == ("Walrus", "shown", 'cue "ship the walrus release"')
    assert lines == ['recalled "Walrus"']
    assert traces("Zebediah", home) == []
    assert 'shown    Walrus: cue "ship the walrus release"' in command("activity").out


def test_the_user_is_told_through_the_real_hook_until_the_setting_is_off(memory, run):
    def reply(session):
        event = event_of("UserPromptSubmit", prompt=ASK, session_id=session)
        return json.loads(run("hook", "claude-code", input=json.dumps(event)).stdout)

    assert reply("a")["systemMessage"] == 'flyto-memory: recalled "Walrus"'
    command("config", "set", "context.announce", "false")
    assert list(reply("b")) == ["hookSpecificOutput"]
    assert len(shown()) == 2


def test_a_start_counts_its_characters_and_pinned_memories_and_announces_none(memory):
    memory.save(Entry("Tone", content="Be brief.", pinned=True))
    text, lines = hook("SessionStart", source="startup")
    (row,) = shown()
    assert (row["on"], row["characters"], lines) == ("start", len(text), [])
    assert [(found["name"], found["reasons"]) for found in row["memories"]] == [("Tone", ["pinned"])]


def test_a_held_command_is_recorded_by_the_memorys_words_alone(memory, home):
    event = event_of("PreToolUse", tool_name="Bash", tool_input={"command": "git stash push -m Zebediah"})
    with closing(ToolHook("claude-code", event, None, set())) as tool:
        reason = tool.reply()["hookSpecificOutput"]["permissionDecisionReason"]
        tool.follow_up()
    (row,) = shown()
    assert (row["on"], row["characters"]) == ("held", len(reason))
    assert row["memories"][0]["reasons"] == ['command "git stash"']
    assert traces("Zebediah", home) == []


def test_a_file_that_brings_a_memory_tells_the_user(memory):
    memory.save(Entry("Tax", content="Round half to even.", paths=["src/tax/**"]))
    event = event_of("PostToolUse", tool_name="Read", tool_input={"file_path": os.path.abspath("src/tax/vat.py")})
    with closing(ToolHook("claude-code", event, None, set())) as tool:
        assert tool.reply()["systemMessage"] == 'flyto-memory: recalled "Tax"'
        tool.follow_up()
    assert shown()[0]["memories"][0]["reasons"] == ['path "src/tax/**"']


def test_the_mcp_tools_are_recorded_under_the_clients_name(memory, home):
    mcp = pytest.importorskip("mcp")
    from flyto_memory.integrations.mcp_server import build_server

    async def talk(server):
        async with mcp.Client(server, client_info=mcp.types.Implementation(name="some-agent", version="1")) as client:
            await client.call_tool("memory_search", {"query": "walrus Zebediah"})
            await client.call_tool("memory_read", {"name": "Stash"})
            await client.call_tool("memory_save", {"name": "Otter", "description": "Otters", "content": "They float."})

    with closing(Workspace()) as workspace:
        asyncio.run(talk(build_server(workspace.store, workspace=workspace)))
    rows = [row for row in command("activity", "--json").json if row["agent"] == "some-agent" and row["memories"]]
    assert [(row["kind"], row["memories"][0]["name"], row["memories"][0]["how"]) for row in rows] == [
        ("saved", "Otter", "saved"),
        ("shown", "Stash", "shown"),
        ("shown", "Walrus", "pointer"),
    ]
    assert traces("Zebediah", home) == []


def test_capture_is_named_as_the_saver(memory):
    change = {"op": "add", "name": "Indent", "description": "Indentation", "type": "project", "content": "Use tabs."}
    capture(memory, ScriptedModel(json.dumps({"changes": [change]})), [Turn("Use tabs, always.", "I will.")])
    row = command("activity", "--json").json[0]
    assert (row["kind"], row["agent"], row["memories"][0]["name"]) == ("saved", "capture", "Indent")


def test_records_follow_a_rename_and_a_new_memory_of_the_old_name_inherits_none(memory):
    hook(prompt=ASK)
    command("rename", "Walrus", "Releases")
    command("save", "Walrus", "An animal.")
    assert [(found["name"], found["path"]) for found in shown()[0]["memories"]] == [("Releases", "releases.md")]
    uses = {row["name"]: row["uses"] for row in command("list", "--sort", "use", "--json").json}
    assert (next(iter(uses)), uses["Releases"], uses["Walrus"]) == ("Releases", 1, 0)
    command("delete", "Walrus", "--yes")
    assert shown()[0]["memories"][0]["name"] == "Releases"


@pytest.mark.parametrize("way", ["plain", "renamed", "archived", "moved by hand", "in the older file"])
def test_delete_erases_every_record_of_a_memory_and_no_other(memory, home, way):
    hook(prompt=ASK)
    name = "Walrus"
    if way == "renamed":
        command("rename", name, name := "Releases")
    elif way == "archived":
        command("archive", name)
    elif way == "moved by hand":
        (memory.dir / "walrus.md").rename(memory.dir / "elsewhere.md")
        assert shown()[0]["memories"][0]["path"] == "elsewhere.md"
    elif way == "in the older file":
        (memory.dir / ".flyto/activity").rename(memory.dir / ".flyto/activity-older")
        command("rename", name, name := "Releases")
    command("delete", name, "--yes")
    assert traces("walrus", home) == traces("releases", home) == []
    assert [found["name"] for row in command("activity", "--json").json for found in row["memories"]] == ["Stash"]


def test_a_user_memory_is_listed_for_its_own_project_and_erased_from_any(memory, home, tmp_path, monkeypatch):
    command("save", "Narwhal", "Be brief.", "--layer", "user", "--recall-when", "ship the walrus release")
    hook(prompt=ASK)
    (row,) = shown()
    assert {found["layer"] for found in row["memories"]} == {"project", "user"}
    monkeypatch.chdir(tmp_path)
    assert shown() == []
    command("delete", "Narwhal", "--yes")
    assert traces("narwhal", home) == []


def test_nothing_is_recorded_in_a_folder_that_the_team_reads(memory, home, folder):
    command("config", "set", "layers.team", folder)
    command("save", "Narwhal", "Ask first.", "--layer", "team", "--recall-when", "feed the narwhal")
    hook(prompt="feed the narwhal")
    assert shown()[0]["memories"][0]["layer"] == "team"
    assert list(folder.glob(".flyto/activity*")) == []
    command("delete", "Narwhal", "--layer", "team", "--yes")
    assert traces("narwhal", home, folder) == []


def test_the_record_stays_within_its_limit_and_keeps_the_newest(store, monkeypatch):
    monkeypatch.setattr(log, "FILE_BYTES", 2000)
    store.save(Entry("A"))
    folder = inner(store).folder
    for number in range(1, 300):
        log.append(folder, log.Line(number, "shown", "prompt", "codex"))
        assert sum(path.stat().st_size for path in store.dir.glob(".flyto/activity*")) < 4100
    times = [line.time for line in log.read(folder)]
    assert len(times) > 30
    assert times == list(range(299, 299 - len(times), -1))


@pytest.mark.parametrize(
    "damage", [b'\n{"time":1', b"\n\xff\0", b"\n[]", b'\n{"time":1e999,"kind":"shown"}', b'\n{"time":5,"items":7}']
)
def test_a_damaged_line_costs_only_itself(memory, damage):
    hook(prompt=ASK)
    with (memory.dir / ".flyto/activity").open("ab") as file:
        file.write(damage)
    hook(prompt=ASK, session_id="two")
    assert len(shown()) == 2


def test_days_total_the_prompts_that_got_nothing_too(memory):
    text, _ = hook(prompt=ASK)
    assert hook(prompt="thanks") == ("", [])
    with closing(Workspace()) as workspace:
        days = by_day(activity(workspace), date.today() - timedelta(days=2), date.today())
    assert (len(days), *map(sum, zip(*(day[1:] for day in days), strict=True))) == (3, 2, 1, 2, len(text))


def test_since_leaves_out_what_is_older(memory):
    old = datetime.now(UTC) - timedelta(days=3)
    log.append(inner(memory).folder, log.Line(old.timestamp(), "shown", "start", "gemini", characters=9))
    assert "gemini" in command("activity", "--since", "1w").out
    assert "gemini" not in command("activity", "--since", "2d").out
    assert "7d" in command("activity", "--since", "soon", code=2).err


def test_an_age_or_a_date_is_a_moment():
    now = datetime(2026, 3, 31, 12, tzinfo=UTC)
    for text, hours in {"90m": 1.5, "2h": 2, "7d": 168, "2 Weeks ago": 336, "1mo": 720, "2026-03-31T11:00Z": 1}.items():
        assert moment_of(text, now) == now - timedelta(hours=hours)
    assert moment_of("2026-03-01", now) == datetime(2026, 3, 1).astimezone()
    for text in ("", "7", "-1d", "9" * 30 + "y"):
        with pytest.raises(InvalidEntry, match="not a time"):
            moment_of(text, now)
