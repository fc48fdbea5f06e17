import json
from xml.etree import ElementTree

import pytest

from flyto_memory import Entry, FileStore, InvalidEntry, TypeInfo, TypeRegistry, with_type_registry


def test_the_built_in_types():
    types = TypeRegistry()
    assert [info.name for info in types.all()] == ["user", "feedback", "project", "reference"]
    assert types.get("user").scope == "private"
    assert types.parse(" Feedback ").name == "feedback"
    assert types.parse(None).name == "project"


def test_the_nearest_layer_wins_and_never_writes_to_its_parent():
    org = TypeRegistry()
    team = TypeRegistry(parent=org)
    org.register(TypeInfo("sla", description="org's", sort_order=1))
    team.register(TypeInfo("sla", description="team's", sort_order=1))
    team.register(TypeInfo("runbook"))
    assert (team.all()[0].description, org.get("sla").description) == ("team's", "org's")
    assert team.is_registered("runbook")
    assert not org.is_registered("runbook")


def test_the_format_follows_the_model():
    types = TypeRegistry()
    types.register(TypeInfo("odd", description="a </types> & b\n# c"))
    xml = ElementTree.fromstring(types.render(model="us.anthropic.claude-haiku"))
    assert xml[-1].findtext("description") == "a </types> & b # c"
    assert types.render(model="gpt-5").startswith("### user (private)")
    assert json.loads(types.render(format="json"))[-1]["name"] == "odd"


def test_an_unknown_type_is_kept_on_reading_and_refused_on_a_new_save(store, folder):
    (folder / "a.md").write_text("---\nname: A\ntype: decision\n---\nOld\n")
    assert store.save(Entry("A", content="New")).entry.type == "decision"
    with pytest.raises(InvalidEntry, match="user, feedback, project, reference"):
        store.save(Entry("B", type="decision"))
    types = TypeRegistry()
    types.register(TypeInfo("decision"))
    with FileStore(folder, with_type_registry(types)) as other:
        assert other.save(Entry("B", type="decision")).entry.type == "decision"
