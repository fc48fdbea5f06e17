import asyncio

import pytest

from flyto_memory import Entry, FileStore, GitSyncAdapter, with_sync
from flyto_memory.integrations.mcp_server import build_server
from flyto_memory.workspace.review.unreviewed import changes_in
from tests.sync.machines import clone_with, git


def test_every_machine_names_each_change_even_one_that_joins_later(lead, mate, person, remote):
    mate.tool("edit", name="Queue", old_string="Refunds", new_string="Payouts")
    mate("review", "approve", "Queue")
    lead("sync")
    path = lead.folder / "queue.md"
    path.write_text(path.read_text().replace("Mail", "Post"))
    assert lead.signature in lead("show", "Queue")
    lead("sync")
    mate("sync")
    late = person("late")
    late("sync", "init", remote, "--yes")
    for who in (mate, late):
        changes = [change for batch in who.json("history", "Queue", "--diff") for change in batch["changes"]]
        assert [(change["person"].split()[0], change["machine"], change["agent"]) for change in changes] == [
            ("lead", "lead-laptop", None),
            ("mate", "mate-laptop", "claude"),
            ("lead", "lead-laptop", None),
        ]
        assert "+Post goes last." in changes[0]["diff"] and "-Refunds go first." in changes[1]["diff"]
        assert who.json("show", "Queue")["changed_by"]["machine"] == "lead-laptop"
        assert f"claude for {mate.signature}" in who("history")
    assert "+Payouts go first." in late("history", "--diff")


def test_conflict_markers_name_their_sides(lead, mate):
    lead("save", "Queue", "Refunds go second.")
    lead("sync")
    mate.agent_saves("Queue", "Refunds go last.")
    assert "has a conflict" in mate("review", "approve", "Queue")
    lead("sync")
    lines = lead.text("Queue").splitlines()
    assert (lines[0], lines[-1]) == (f"<<<<<<< claude for {mate.signature}", f">>>>>>> {lead.signature}")


def test_a_plain_commit_is_its_authors_and_the_adapters_default_stays(lead, remote, tmp_path):
    with FileStore(tmp_path / "library", with_sync(GitSyncAdapter(remote))) as store:
        store.save(Entry("From a program", description="About it", content="Text."))
    assert set(git(remote, "log", "main", "--format=%an <%ae>").splitlines()) == {"Flyto Agent <agent@flyto.local>"}
    git(remote, "symbolic-ref", "HEAD", "refs/heads/main")
    clone_with(remote, tmp_path / "clone", {"plain.md": "By plain git.\n"})
    lead("sync")
    by = lead.json("show", "plain")["changed_by"]
    assert (by["person"], by["machine"]) == ("Test <test@example.invalid>", None)


def test_an_mcp_client_is_named_as_the_agent(store):
    mcp = pytest.importorskip("mcp")

    async def save():
        client_info = mcp.types.Implementation(name="some-agent", version="1")
        async with mcp.Client(build_server(store), client_info=client_info) as client:
            await client.call_tool("memory_save", {"name": "Queue", "description": "Jobs", "content": "Refunds first."})

    asyncio.run(save())
    assert [change.author.agent for change in changes_in("project", store)] == ["some-agent"]


def test_a_programs_own_author_replaces_the_git_identity(person, remote, tmp_path):
    adapter = GitSyncAdapter(remote, author="Bot <bot@example.invalid>")
    with person("owner").seated(), FileStore(tmp_path / "library", with_sync(adapter)) as store:
        store.save(Entry("From a program", description="About it", content="Text."))
    log = git(remote, "log", "main", "--format=raw")
    assert "author Bot <bot@example.invalid>" in log and '"by": ["Bot <bot@example.invalid>"' in log
    assert "owner@example.invalid" not in log
