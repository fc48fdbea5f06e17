import json
from datetime import UTC, datetime

import pytest

from flyto_memory.editor.transfer.field_map import FieldMap

OBSERVATION = {
    "id": 4,
    "type": "bugfix",
    "title": "Retries doubled charges",
    "subtitle": "Keys were made per attempt",
    "text": None,
    "narrative": "The key is now made once.",
    "facts": '["Keys last a day"]',
    "concepts": '["gotcha"]',
    "files_modified": '["pay.go"]',
    "created_at_epoch": 1700000000000,
}
SUMMARY = {"id": 4, "request": "Fix charges", "learned": "Retries need keys.", "created_at": "2024-01-02"}
CLAUDE_MEM = {"observations": [OBSERVATION], "summaries": [SUMMARY], "sessions": [], "prompts": [{"prompt_text": "hi"}]}
ENTITIES = [
    {"name": "Cart", "entityType": "service", "observations": ["Uses Redis"]},
    {"name": "Tax", "entityType": "job"},
]
RELATIONS = [
    {"from": "Cart", "to": "Tax", "relationType": "waits_for"},
    {"from": "Ops", "to": "Pager", "relationType": "owns"},
]


def test_claude_mem_gives_a_memory_for_each_observation_and_summary(store, bring):
    report = bring("a.json", {"a.json": json.dumps(CLAUDE_MEM)})
    entry = store.get("Retries doubled charges")
    assert (entry.description, entry.tags) == ("Keys were made per attempt", ("gotcha",))
    assert entry.content == "The key is now made once.\n\n- Keys last a day"
    assert (entry.created.year, entry.metadata["files_modified"]) == (2023, ["pay.go"])
    assert (store.get("Fix charges").content, store.get("Fix charges").created.year) == (
        "Learned: Retries need keys.",
        2024,
    )
    assert [skip.where for skip in report.skipped] == ["prompts"]
    assert bring("a.json").batches == []


def test_a_private_key_of_an_export_stays_out_of_the_description(store, bring):
    bring("a.json", {"a.json": json.dumps(CLAUDE_MEM)}, fields=FieldMap(private=["subtitle"]))
    assert "per attempt" not in store.index_text()
    assert len(store.search("attempt")) == 1


def test_mem0_keeps_dates_expiry_and_relations_and_a_later_export_updates(store, bring):
    memory = {"id": "0f8fad5b-d9cb-469f-a165-70867728950e", "memory": "Is in Oslo", "categories": ["travel"]}
    memory |= {"created_at": "2024-05-01T10:00:00-07:00", "updated_at": None, "expiration_date": "2999-01-01"}
    relations = [{"source": "sam", "relationship": "works_at", "target": "the_port"}]
    bring("may.json", {"may.json": json.dumps({"results": [memory], "relations": relations})})
    entry = store.get("Is in Oslo")
    assert (entry.created, entry.expires.year) == (datetime(2024, 5, 1, 17, tzinfo=UTC), 2999)
    assert store.get("sam").content == "- sam works at the_port"
    bring("june.json", {"june.json": json.dumps([memory | {"memory": "Moved to Rome", "updated_at": "2024-06-01"}])})
    assert {entry.name for entry in store.list()} == {"Moved to Rome", "sam"}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"entities": ENTITIES, "relations": RELATIONS}),
        "\n".join(json.dumps({"type": "relation" if "to" in one else "entity", **one}) for one in RELATIONS + ENTITIES),
    ],
    ids=["graph", "lines"],
)
def test_a_relation_becomes_a_link_in_the_memory_that_it_starts_from(store, bring, text):
    report = bring("memory.json", {"memory.json": text})
    bodies = {entry.name: entry.content for entry in store.list()}
    assert bodies == {"Cart": "Uses Redis\n\n- Cart waits for [[Tax]]", "Tax": "", "Ops": "- Ops owns Pager"}
    assert report.skipped == report.warnings == []


def test_exports_that_were_joined_are_each_unpacked(store, bring):
    text = f"// two exports\n{json.dumps(CLAUDE_MEM)}\n{json.dumps({'entities': ENTITIES, 'relations': []})}"
    bring("a.json", {"a.json": text})
    assert {entry.name for entry in store.list()} == {"Retries doubled charges", "Fix charges", "Cart", "Tax"}
