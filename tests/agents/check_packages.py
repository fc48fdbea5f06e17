"""The plugin packages of this repository, and installs that release 0.1.0 made."""

import re
import shutil

import pytest

from flyto_memory.integrations.install import packages
from tests.agents.drivers import GUIDE, LISTED, NEW, PINNED, RECALLED, RELATED, ROOT
from tests.compatibility import released


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])
def test_the_plugin_works_alone_and_shows_nothing_twice_beside_an_install(name, start):
    agent = start(name)
    for path in packages.files():
        (copy := agent.top / "repository" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / path, copy)
    agent.add_plugin(agent.top / "repository")
    first, *_, last = agent.ask(RELATED, *agent.call("memory_read", {"name": "Deploys"}), flags=agent.allow_plugin)
    assert first.count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 1]
    assert "Run make ship" in last.text

    agent.install("--user")
    first, *_ = agent.ask(RELATED, *agent.call("memory_save", NEW))
    assert first.count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 1]
    assert sum(tool.endswith("memory_save") for tool in first.tools) <= 1 and agent.has_saved()


def test_an_install_by_the_first_release_works_and_doctor_brings_it_up_to_date(agent):
    released.command("install", agent.name, cwd=agent.project, env=agent.env)
    # That release named itself by its full path. An upgrade puts the new code there.
    for path in agent.project.glob(".claude/*.json"):
        path.write_text(
            re.sub('"command": ".* hook ', f'"command": "{agent.top}/bin/flyto-memory hook ', path.read_text())
        )
    if agent.name == "codex":
        # Of the agents with hooks, only Codex could save unasked under that release.
        note = {**NEW, "name": "Formatter", "content": "Run black."}
        assert agent.ask(RELATED, *agent.call("memory_save", note))[0].count(PINNED, LISTED, RECALLED) == [1, 1, 1]
        assert "Run black." in (agent.folder / "formatter.md").read_text()
    elif agent.name != "opencode":
        assert agent.ask(RELATED)[0].count(PINNED, LISTED, RECALLED) == [1, 1, 1]
    assert "out of date" in agent.flyto("doctor")
    assert "out of date" not in agent.flyto("doctor", "--fix")
    first, *_ = agent.ask(RELATED, *agent.call("memory_save", NEW))
    assert first.count(PINNED, LISTED, GUIDE, RECALLED) == [1, 1, 1, 1] and agent.has_saved()
