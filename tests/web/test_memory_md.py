"""The facts that are written in MEMORY.md itself, on the page."""

import contextlib

from flyto_memory.folder.activity import log
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.activity.reading import activity
from flyto_memory.workspace.browse.projects import OpenProjects
from tests.web.client import Client, names
from tests.web.world import World

FACTS = "## House rules\n\n- Never deploy the **ledger** on a Friday.\n- The ledger's replica is wiped on Sundays.\n"


def test_a_project_with_only_memory_md_is_searched_read_and_edited(tmp_path, jobs):
    world, address = World(tmp_path), "m/project/MEMORY.md"
    with contextlib.closing(OpenProjects(world.listed)) as projects:
        client = Client(projects)
        assert "Nothing is written here by hand" in client.get(address).text
        assert "<strong>ledger</strong>" in client.post(f"{address}?view=file", do="save-file", text=FACTS).text
        found = client.get("?q=friday")
        assert names(found) == ["House rules"] and 'name="item"' not in found.text
        tried = client.get("try?q=deploy+the+ledger+on+friday").text
        assert "Never deploy" in tried and "wiped on Sundays" in tried.partition("Was one missed?")[2]


def test_a_fact_is_not_taken_for_the_memory_that_has_its_heading_for_a_name(world):
    with world.open() as workspace:
        line = log.Line(4e9, "shown", "prompt", "codex", [log.Item("MEMORY.md", "Queue order", "shown", ())], 90)
        log.append(inner(workspace.own).folder, line)
        assert activity(workspace)[0].memories[0].path == "MEMORY.md"
