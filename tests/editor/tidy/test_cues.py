import asyncio
import json
import os
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from mcp import Client

from flyto_memory import Conversation, Entry, FlytoMemoryError
from flyto_memory.editor.tidy.cues import CuePlan
from flyto_memory.integrations.mcp_server import build_server

THEN = datetime(2024, 3, 1, tzinfo=UTC)
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def old(store, folder):
    """Memories whose age is in the header, and ones whose age is only the file's."""
    store.save(Entry("Dated", content="Refunds go first.", updated=THEN, paths=["jobs/**"]))
    store.save(Entry("Cued", content="Done already.", updated=THEN, recall_when=["mine"]))
    for name, text in {"bare": "# Bare\n\nNo header.\n", "undated": "---\nname: Undated\n---\nNo date.\n"}.items():
        (folder / f"{name}.md").write_text(text)
        os.utime(folder / f"{name}.md", (THEN.timestamp(),) * 2)
    return store


def model(system, user):
    lists = {"recall_when": ["money is late", TOKEN], "paths": ["other/**"]}
    return json.dumps({"changes": [{"op": "cues", "target": p, **lists} for p in re.findall('"path": "(.*?)"', user)]})


def facts(store):
    return sorted((e.path, e.name, e.description, e.content, e.created, e.updated) for e in store.list())


def test_cues_are_one_batch_that_changes_no_age_and_no_list_of_the_authors(old, folder):
    files, before = {path: path.read_bytes() for path in folder.glob("[a-z]*.md")}, facts(old)
    assert len(CuePlan(old, model).apply().paths) == 3
    assert facts(old) == before
    assert [entry.recall_when for entry in map(old.get, ("bare", "Cued"))] == [("money is late",), ("mine",)]
    assert old.get("Dated").paths == ("jobs/**",)
    old.undo()
    assert {path: path.read_bytes() for path in files} == files


def test_a_memory_that_changes_meanwhile_is_left_out(old):
    plan = CuePlan(old, model)
    old.save(replace(old.get("Dated"), content="Invoices go first."))
    receipt = plan.apply()
    assert len(receipt.paths) == 2 and "1 changed" in receipt.warnings[-1] and not old.get("Dated").recall_when


def test_what_a_model_wrote_before_it_failed_is_kept(store, folder):
    for number in range(15):
        (folder / f"{number}.md").write_text(f"Fact {number}.")
    calls = []

    def tiring(system, user):
        calls.append(user)
        if len(calls) > 1:
            raise FlytoMemoryError("the model timed out")
        return model(system, user)

    plan = CuePlan(store, tiring)
    assert len(plan.cues) == 10 and plan.rejected == ["the model timed out"]


def test_the_agent_gets_the_task_from_the_server_and_its_cues_change_no_age(old):
    async def task():
        async with Client(build_server(old)) as client:
            (prompt,) = (await client.list_prompts()).prompts
            return (await client.get_prompt(prompt.name)).messages[0].content.text

    before, tools = facts(old), Conversation(old).tools
    paths = re.findall('"path": "(.*?)"', asyncio.run(task()))
    assert paths == ["bare.md", "dated.md", "undated.md"]
    for path in paths:
        assert not tools.call("memory_edit", {"name": path, "recall_when": ["money is late"], "paths": []}).is_error
    empty = {"name": "Dated", "old_string": "", "new_string": "", "errors": ["late"]}
    assert not tools.call("memory_edit", empty).is_error and old.get("Dated").errors == ("late",)
    assert facts(old) == before and old.get("Dated").paths == ("jobs/**",)
    assert "nothing to do" in asyncio.run(task())
    assert "old_string is missing" in tools.call("memory_edit", {"name": "Dated"}).text
