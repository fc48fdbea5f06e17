from dataclasses import replace
from datetime import UTC, datetime

import pytest

from flyto_memory import (
    Add,
    Archive,
    ConfigError,
    Delete,
    Entry,
    FileStore,
    InMemoryStore,
    InvalidEntry,
    LayeredStore,
    ReadOnly,
    Rename,
    Restore,
    RevisionConflict,
    Supersede,
    TypeInfo,
    TypeRegistry,
    Update,
    with_read_only,
    with_type_registry,
)
from flyto_memory.agent.tools import Tools
from flyto_memory.folder import usage
from flyto_memory.stores.inner import inner
from flyto_memory.testing import StoreContract
from tests.faults import stored

PAST = datetime(2001, 1, 1, tzinfo=UTC)


@pytest.fixture
def store(tmp_path):
    with LayeredStore(**{name: FileStore(tmp_path / name) for name in ("project", "user", "team", "org")}) as store:
        yield store


class TestWithEveryLayer(StoreContract):
    pass


def put(store, layer, name, content="", **fields):
    return store.layers[layer].save(Entry(name, content=content, **fields)).entry


def define(store, layer, file, text):
    folder = store.layers[layer].dir / ".types"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(f"---\n{text}\n---\n")


def where(store, **filters):
    return sorted((entry.name, store.layer_of(entry)) for entry in store.list(**filters))


def test_the_nearest_layer_wins_a_name_in_every_read(store):
    for layer in ("org", "team"):
        put(store, layer, "Deploy", f"releases by {layer}", description=f"releases by {layer}")
    put(store, "org", "Audit", "releases are audited")
    assert store.get("Deploy").content == "releases by team"
    assert where(store) == [("Audit", "org"), ("Deploy", "team")]
    assert sorted((m.entry.name, m.layer) for m in store.search("releases")) == where(store)
    assert "by team" in store.index_text() and "by org" not in store.index_text()


def test_a_memory_that_a_filter_leaves_out_still_hides_its_namesake(store):
    put(store, "team", "Deploy", "releases", type="reference")
    put(store, "project", "Deploy", "releases", type="project")
    assert store.list(type="reference") == store.search("releases", type="reference") == []


def test_an_expired_memory_hides_nothing(store):
    shared = put(store, "team", "Deploy", "releases on Tuesday")
    put(store, "project", "Deploy", "releases are frozen", expires=PAST)
    assert store.list() == [store.get("Deploy")] == [match.entry for match in store.search("releases")] == [shared]
    assert store.get("Deploy", include_expired=True).content == "releases are frozen"
    store.save(replace(shared, content="releases on Monday"), expect=shared.revision)
    assert store.get("Deploy").content == "releases on Monday"


def test_the_very_name_in_a_far_layer_beats_a_stem_in_a_near_one(store):
    put(store, "project", "Release steps", path="deploy.md")
    put(store, "org", "deploy", path="other.md")
    assert store.get("deploy").name == "deploy"
    assert store.get("deploy.md").name == "Release steps"


def test_a_split_set_gets_the_scores_of_one_folder(store):
    with InMemoryStore() as whole:
        for number in range(12):
            entry = Entry(f"Note {number}", content="refund " * (number % 4) + "queue " * (number > 8) + "x " * number)
            whole.save(entry)
            store.layers["project" if number < 2 else "team" if number < 5 else "org"].save(entry)
        scores = [{m.entry.name: m.score for m in each.search("refund queue")} for each in (store, whole)]
    assert len(scores[0]) > 5 and scores[0] == pytest.approx(scores[1])


def test_a_recalled_memory_is_counted_as_used_in_its_own_layer(store):
    put(store, "project", "Colours", "teal", path="a.md")
    put(store, "team", "Refund queue", "refunds drain first", description="refunds drain first", path="a.md")
    assert store.find_relevant("do refunds drain first in the queue?")
    assert [list(usage.read(inner(store.layers[name]).folder)[1]) for name in ("project", "team")] == [[], ["a.md"]]


def test_the_index_is_shared_among_full_layers_and_keeps_what_is_pinned(store):
    put(store, "user", "Background", type="user")
    for layer in ("project", "team"):
        put(store, layer, f"Pinned {layer}", type="reference", pinned=True, updated=PAST)
        store.layers[layer].apply([Add(Entry(f"{layer} {n}", description="库存" * 40)) for n in range(150)])
    text = store.index_text()
    assert text.count("\n") <= 200 and 23_000 < len(text.encode()) <= 25_000
    assert all(name in text for name in ("Pinned project", "Pinned team", "Background"))
    assert text.count("WARNING") == 2


def test_new_memories_go_to_the_project_and_private_ones_to_the_user(store):
    define(store, "project", "diary.md", "scope: private")
    for name, kind in (("Fact", None), ("Me", "user"), ("Today", "diary")):
        store.save(Entry(name, type=kind))
    assert where(store) == [("Fact", "project"), ("Me", "user"), ("Today", "user")]


def test_a_user_memory_is_changed_where_it_is(store):
    store.save(Entry("Me", type="user", content="Go"))
    store.save(Entry("Me", content="Go and Rust"))
    store.apply([Rename("Me", "Myself"), Archive("Myself")])
    assert where(store, archived=True) == [("Myself", "user")]
    assert store.apply([Restore("Myself")]).entry.content == "Go and Rust"
    assert store.delete("Myself") and store.list() == []
    assert not store.layers["project"].dir.exists()


def test_a_project_fact_does_not_overwrite_a_user_memory_of_the_same_name(store):
    mine = store.save(Entry("Testing", type="user", content="likes TDD")).entry
    assert "user layer is unchanged" in store.save(Entry("Testing", type="project", content="pytest")).warnings[0]
    assert store.layers["user"].list() == [mine]


def test_saving_over_a_shared_memory_changes_a_copy_that_keeps_the_other_fields(store):
    team = store.layers["team"].dir
    team.mkdir()
    (team / "deploy.md").write_text("---\nname: Deploy\ndescription: When\ntype: lore\nowner: ops\n---\nTuesday\n")
    before = stored(team)
    receipt = store.save(Entry("Deploy", content="Monday"))
    assert (receipt.entry.description, receipt.entry.type, store.layer_of(receipt.entry)) == ("When", "lore", "project")
    assert "owner: ops" in (store.layers["project"].dir / "deploy.md").read_text()
    assert "team layer is unchanged" in receipt.warnings[0] and stored(team) == before
    store.apply([Archive("Deploy")])
    assert store.get("Deploy").content == "Tuesday"


@pytest.mark.parametrize("layer", ["user", "team"])
@pytest.mark.parametrize("stale", [False, True])
def test_an_entry_from_another_layer_never_overwrites_the_project_file_at_its_path(store, layer, stale):
    other = put(store, "project", "Other", "mine", path="note.md")
    entry = put(store, layer, "Deploy", "Tuesday", path="note.md")
    if stale:
        put(store, layer, "Deploy", "Wednesday")
    store.save(replace(entry, content="Monday"))
    assert (store.get("Other"), store.get("Deploy").content) == (other, "Monday")


def test_a_revision_says_which_of_two_layers_a_path_means(store):
    other = put(store, "project", "Other", path="note.md")
    mine = put(store, "user", "Me", path="note.md", type="user")
    store.apply([Supersede("note.md", Entry("Me now"), expect=mine.revision)])
    assert where(store) == [("Me now", "user"), ("Other", "project")] and store.get("Other") == other


def test_expect_holds_for_a_shared_memory_and_then_for_its_copy(store):
    old = put(store, "team", "Deploy", "Tuesday")
    new = put(store, "team", "Deploy", "Wednesday")
    with pytest.raises(RevisionConflict):
        store.save(replace(old, content="Monday"), expect=old.revision)
    assert store.layers["project"].list() == []
    store.save(replace(new, content="Monday"), expect=new.revision)
    with pytest.raises(RevisionConflict):
        store.save(replace(new, content="Friday"), expect=new.revision)
    assert store.get("Deploy").content == "Monday"


def test_one_batch_can_change_a_shared_memory_twice(store):
    entry = put(store, "team", "Deploy", "Tuesday")
    store.apply([Update(replace(entry, content="Monday")), Update(Entry("Deploy", content="Friday"))])
    assert [entry.content for entry in store.layers["project"].list()] == ["Friday"]


@pytest.mark.parametrize(
    "change",
    [Archive("Deploy"), Delete("Deploy"), Rename("Deploy", "Ship"), Supersede("Deploy", Entry("Ship")), Restore("Old")],
)
def test_a_shared_memory_cannot_be_retired_and_the_batch_is_refused_whole(store, change):
    put(store, "org", "Deploy")
    store.layers["org"].apply([Add(Entry("Old")), Archive("Old")])
    with pytest.raises(ReadOnly, match="--layer org"):
        store.apply([Add(Entry("New")), change])
    assert where(store) == [("Deploy", "org")]


def test_a_new_name_must_be_free_in_every_layer(store):
    put(store, "team", "Deploy")
    put(store, "project", "Ship")
    for change in (Add(Entry("Deploy")), Rename("Ship", "Deploy"), Add(Entry("Ship", type="user"))):
        with pytest.raises(RevisionConflict, match="already exists"):
            store.apply([change])


def test_a_memory_can_be_superseded_by_one_in_another_layer(store):
    put(store, "team", "Deploy")
    put(store, "project", "Ship")
    archived = store.apply([Supersede("Ship", "Deploy")]).entry
    assert where(store) == [("Deploy", "team")]
    assert "in the team layer" in (store.layers["project"].dir / archived.path).read_text()


def test_a_models_tools_never_change_a_shared_layer(store):
    put(store, "team", "Deploy", "Tuesday")
    put(store, "team", "Audit", "yearly")
    before, tools = stored(store.layers["team"].dir), Tools(store)
    assert tools.call("memory_archive", {"name": "Audit"}).is_error
    assert not tools.call("memory_edit", {"name": "Deploy", "old_string": "Tues", "new_string": "Mon"}).is_error
    assert store.get("Deploy").content == "Monday"
    assert stored(store.layers["team"].dir) == before


def test_a_read_only_layer_refuses_and_is_named(tmp_path):
    with LayeredStore(InMemoryStore(), user=FileStore(tmp_path, with_read_only())) as store:
        for batch in ([Add(Entry("Me", type="user"))], [Add(Entry("Fact")), Add(Entry("Me", type="user"))]):
            with pytest.raises(ReadOnly, match="user layer"):
                store.apply(batch)
        assert store.list() == []


def test_each_layer_inherits_the_types_of_the_next_and_overrides_them_for_itself(store):
    define(store, "org", "sla_rule.md", "description: org\nscope: org")
    define(store, "team", "runbook.md", "description: team")
    define(store, "project", "sla_rule.md", "description: site")
    assert [store.layers[name].types.get("sla_rule").description for name in ("project", "team")] == ["site", "org"]
    put(store, "team", "Refunds", type="sla_rule")
    store.save(Entry("Stall", type="runbook"))
    with pytest.raises(InvalidEntry, match="not a known type"):
        put(store, "org", "Stall", type="runbook")


def test_a_given_registry_is_laid_over_the_inherited_types(tmp_path):
    registry = TypeRegistry()
    registry.register(TypeInfo("own"))
    with LayeredStore(InMemoryStore(with_type_registry(registry)), team=FileStore(tmp_path)) as store:
        define(store, "team", "feedback.md", "description: ours")
        assert store.types.is_registered("own") and store.types.get("feedback").description == "ours"


def test_no_type_file_widens_a_scope(store):
    define(store, "team", "user.md", "scope: org")
    define(store, "user", "desk.md", "scope: local")
    define(store, "project", "desk.md", "scope: team")
    define(store, "project", "mine.md", "scope: local")
    define(store, "project", "z.md", "name: mine\nscope: team")
    assert [store.types.get(name).scope for name in ("user", "desk", "mine")] == ["private", "local", "local"]


def test_layers_must_be_distinct_stores(tmp_path):
    with pytest.raises(ConfigError, match="same store"):
        LayeredStore(FileStore(tmp_path), team=FileStore(tmp_path))
    with pytest.raises(ConfigError, match="team layer"):
        LayeredStore(InMemoryStore(), team=str(tmp_path))


def knowing(name):
    registry = TypeRegistry()
    registry.register(TypeInfo(name))
    return InMemoryStore(with_type_registry(registry))


def test_a_server_may_put_the_same_stores_in_a_new_stack_for_each_request():
    project, team = InMemoryStore(), knowing("sla_rule")
    for _ in range(2000):
        store = LayeredStore(project, team=team)
    assert store.save(Entry("Refunds", type="sla_rule")).entry.type == "sla_rule"


def test_a_store_in_two_stacks_has_the_types_of_the_one_in_use():
    project = InMemoryStore()
    shop, blog = LayeredStore(project, team=knowing("sla_rule")), LayeredStore(project, team=knowing("tone"))
    assert shop.save(Entry("Refunds", type="sla_rule")).entry.type == "sla_rule"
    assert (blog.types.is_registered("tone"), blog.types.is_registered("sla_rule")) == (True, False)
