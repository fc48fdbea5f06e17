"""Nothing that a model does to a memory that was kept back publishes it."""

import pytest

from flyto_memory import Entry, GuardRejected, Supersede, tidy
from flyto_memory.workspace.agent_writes import prepare_write, record_write
from tests.sync.machines import everything_in

REWRITE = "---\nname: Rant\ndescription: About it\ntype: project\n---\nA longer grumble.\n"


@pytest.fixture
def owner(person, remote):
    owner = person("owner")
    owner("save", "Rant", "-d", "About it", "A grumble.")
    owner("sync", "init", remote, "--shared", "--yes", "--keep", "Rant")
    return owner


def test_an_agents_own_write_cannot_drop_the_mark(owner, remote):
    with pytest.raises(GuardRejected, match="keep_back: true"):
        owner.agent_writes("rant.md", REWRITE)
    with owner.workspace() as workspace:
        prepare_write(workspace.own, "rant.md", lambda text: text + "More.", "call")
        (owner.folder / "rant.md").write_text(REWRITE)
        record_write(workspace.own, "rant.md", "codex", "call", whole=True)
    owner("sync")
    assert owner.text("Rant") == "A longer grumble."
    assert "grumble" not in everything_in(remote)


def test_tidy_offers_it_for_no_merge(owner):
    asked = []
    with owner.workspace() as workspace:
        for name in ("One", "Two"):
            workspace.own.save(Entry(name, description="About it", content="A shared note."))
        tidy(workspace.own, model=lambda _, user: asked.append(user) or '{"changes": []}')
    assert "A shared note." in asked[0] and "grumble" not in "".join(asked)


def test_its_successor_is_kept_back_too(owner, remote):
    with owner.workspace() as workspace:
        workspace.store.apply([Supersede("Rant", Entry("New rant", description="About it", content="A new grumble."))])
    owner("sync")
    assert owner.text("New rant") == "A new grumble."
    assert "grumble" not in everything_in(remote)
