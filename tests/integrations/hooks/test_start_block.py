import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from flyto_memory import Entry, FileStore
from flyto_memory.config.edit import update_config
from flyto_memory.editor.capture.transcript import read_transcript
from flyto_memory.integrations.hooks import traces
from flyto_memory.workspace.background import queue
from tests.integrations.hooks.test_hook import FACT, QUESTION, answer, ask

RULE = "Be brief."


@pytest.fixture(autouse=True)
def memory():
    with FileStore.for_project() as store:
        store.save(Entry("Queue order", description="The order in which the job queue drains", content=FACT))
        store.save(Entry("Tone", description="How to answer", content=RULE, pinned=True))
        yield store


def start(agent, source, **fields):
    return answer(agent, "SessionStart", source=source, **fields)


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_resume_brings_only_what_was_pinned_since(agent, memory):
    assert RULE in start(agent, "startup")
    assert start(agent, "resume") == ""
    memory.save(Entry("Units", content="Use metres.", pinned=True))
    news = start(agent, "resume")
    assert "Use metres." in news and RULE not in news and "<memory-index>" not in news
    assert start(agent, "resume") == ""


def test_a_resume_that_compacts_brings_one_block():
    start("codex", "startup")
    answer("codex", "PreCompact")
    assert (start("codex", "resume") + start("codex", "compact")).count(RULE) == 1


def test_a_session_that_we_have_no_state_of_gets_the_block_unless_its_history_has_it(tmp_path):
    (old := tmp_path / "old.jsonl").write_text(json.dumps({"text": start("codex", "startup")}))
    (before := tmp_path / "before.jsonl").write_text("{}")
    assert start("codex", "resume", session="old", transcript_path=str(old)) == ""
    assert start("codex", "fork", session="fork") == ""
    assert RULE in start("codex", "resume", session="before", transcript_path=str(before))


def test_gemini_gets_the_block_with_its_first_prompt_and_after_a_summary(tmp_path):
    (transcript := tmp_path / "chat.jsonl").touch()

    def prompt(*texts):
        with transcript.open("a") as file:
            file.writelines(json.dumps({"content": [{"text": text}]}, separators=(",", ":")) + "\n" for text in texts)
        return ask("gemini", transcript_path=str(transcript))

    assert start("gemini", "startup") == ""
    assert RULE in (first := prompt()) and FACT in first
    assert start("gemini", "resume") == prompt(first) == ""
    answer("gemini", "PreCompress", transcript_path=str(transcript))
    assert prompt() == ""
    assert RULE in (again := prompt("<state_snapshot>So far</state_snapshot>")) and FACT in again
    # The last messages outlast a summary, and the block may be among them.
    assert RULE not in prompt("<state_snapshot>Further</state_snapshot>", again)


def test_opencode_gets_the_block_for_each_run_and_no_recall_twice():
    assert RULE in start("opencode", "resume") and FACT in answer("opencode", "UserPromptSubmit", prompt=QUESTION)
    assert RULE in start("opencode", "resume") and answer("opencode", "UserPromptSubmit", prompt=QUESTION) == ""
    answer("opencode", "PreCompact")
    assert (
        FACT in answer("opencode", "UserPromptSubmit", prompt=QUESTION)
        and answer("opencode", "UserPromptSubmit", prompt="How to answer, in what tone? Be brief?") == ""
    )


def test_a_subagent_gets_the_pinned_memories_alone():
    start("claude-code", "startup")
    text = answer("claude-code", "SubagentStart", agent_id="a1")
    assert RULE in text and "Queue order" not in text


def test_an_agent_that_has_the_guide_is_told_only_of_the_folders_own_types(memory, run):
    assert "memory_save" in start("codex", "startup")
    run("types", "add", "episodic")
    block = start("claude-code", "startup")
    assert "episodic" in block and "feedback" not in block and "memory_save" not in block


def test_a_worktree_gets_no_index_that_claude_code_loads_by_the_main_checkouts_setting(memory, tmp_path):
    for words in ("init -q", "commit -q --allow-empty -m first", f"worktree add -q {tmp_path}/tree"):
        subprocess.run(["git", *words.split()], check=True)
    Path(".claude").mkdir()
    Path(".claude/settings.local.json").write_text(json.dumps({"autoMemoryDirectory": str(memory.dir)}))
    block = start("claude-code", "startup", cwd=str(tmp_path / "tree"))
    assert RULE in block and "Queue order" not in block


def test_two_hooks_for_one_event_answer_once():
    for source in ("startup", "compact"):
        assert [RULE in start("codex", source, transcript_path="t") for _ in range(2)] == [True, False]
    event = {"transcript_path": "t", "turn_id": "1", "prompt": QUESTION}
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: traces.is_twin("codex", "s", "f", event), range(8))) == [False] + [True] * 7


def test_opencodes_messages_are_kept_for_capture_only_while_that_is_on(home, monkeypatch):
    requested = []
    monkeypatch.setattr(queue, "request", lambda folder, job, payload, **_: requested.append(payload["transcript"]))
    messages = [{"info": {"role": "user"}, "parts": [{"type": "text", "text": "Use tabs."}]}]
    answer("opencode", "Stop", messages=messages)
    assert not (home / ".flyto/transcripts").exists()
    update_config("model", {"command": ["true"]})
    answer("opencode", "Stop", messages=messages, session="old")
    os.utime(requested[0], (1, 1))
    answer("opencode", "Stop", messages=messages)
    assert not os.path.exists(requested[0])
    assert read_transcript(Path(requested[1]).read_bytes()).exchanges[0].turn.user == "Use tabs."
