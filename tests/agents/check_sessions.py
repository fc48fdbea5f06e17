"""What the model is sent after an install. An agent is slow to start, so each run checks several things."""

import pytest

from flyto_memory import Entry
from tests.agents.drivers import GUIDE, LISTED, NEW, PINNED, RECALLED, RELATED, UNRELATED
from tests.agents.model import SUMMARY


def test_a_project_install_through_resume_compaction_capture_and_uninstall(agent):
    before = agent.settings()
    agent.install()
    assert "never fired" in agent.flyto("doctor")
    agent.record_captures()

    first = agent.ask(f"{UNRELATED} Use rhyme.", "There was a sailor.")[0]
    assert first.count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 0]
    assert "Use rhyme" in agent.captured("There was a sailor.")
    assert "never fired" not in agent.flyto("doctor")

    steps = [*agent.call("memory_search", {"query": "deploys"}), *agent.call("memory_save", NEW), "Kept."]
    *_, last = resumed = agent.ask(f"{RELATED} Note the linter.", *steps, resume=True)
    assert resumed[0].count(PINNED, LISTED, GUIDE, RECALLED, "Use rhyme") == [1, 1, 1, 1, 1]
    assert agent.has_saved() and "Run make ship" in last.text

    later = agent.ask_after_compaction(f"{RELATED} Once more.", "As I said.")
    assert SUMMARY in later.text
    assert later.count(PINNED, GUIDE) == [1, 1] and RECALLED in later.text
    captured = agent.captured("As I said.")
    assert "Once more" in captured and captured.count("Use rhyme") == 1
    assert [
        text for text in ("Note the linter", SUMMARY, RECALLED, PINNED, "hook_context", "print(") if text in captured
    ] == []

    agent.flyto("uninstall", agent.name)
    assert agent.settings() == before


def test_an_install_for_the_user_saves_recalls_and_comes_out_clean(agent):
    before = agent.settings()
    agent.install("--user")
    steps = [*agent.call("memory_read", {"name": "Deploys"}), *agent.call("memory_save", NEW)]
    first, *_, last = agent.ask(RELATED, *steps, cwd=agent.project / "src")
    assert first.count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 1]
    assert agent.has_saved() and "Run make ship" in last.text
    agent.flyto("uninstall", agent.name, "--user")
    assert agent.settings() == before


def test_without_the_approval_a_save_does_not_run(agent):
    agent.install("--no-approve")
    assert PINNED in agent.ask(UNRELATED, *agent.call("memory_save", NEW))[0].text
    assert not agent.has_saved()


@pytest.mark.parametrize("name", ["claude-code", "opencode"])
def test_a_subagent_gets_the_pinned_memories_and_two_installs_show_nothing_twice(name, start):
    agent = start(name)
    agent.install()
    agent.install("--user")
    agent.remember(Entry("Tone", description="How to answer", content="Be brief.", pinned=True))
    requests = agent.ask(RELATED, *agent.delegate("Count the files."))
    assert requests[0].count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 1]
    subagent = next(request for request in requests if RELATED not in request.text)
    assert subagent.count("Count the files.", PINNED, "Be brief.") == [1, 1, 1]
