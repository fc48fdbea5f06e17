from dataclasses import replace
from datetime import timedelta

import pytest

from flyto_memory import (
    Add,
    ConfigError,
    Entry,
    FileStore,
    GuardRejected,
    InMemoryStore,
    Rename,
    Restore,
    RevisionConflict,
    is_due,
    tidy,
    with_clock,
)
from flyto_memory.editor.tidy.prompt import identifiers, missing
from flyto_memory.testing import ScriptedModel
from tests.editor.support import TOKEN, Clock, records, reply, snapshot

CACHE = Entry("Cache warming", description="How the cache warms", content="At boot.", source="capture")
LIMIT = Entry("Retry limit", content="MAX_RETRIES is 3, in src/net/retry.py. See [[Retry delay]].", source="agent")
DELAY = Entry("Retry delay", content="`backoff_ms` doubles. See [limit](retry-limit.md).", tags=["net"], source="agent")
TEXT = "MAX_RETRIES is 3 and backoff_ms doubles, in src/net/retry.py."
MERGE = {
    "op": "merge",
    "sources": ["retry-limit.md", "retry-delay.md"],
    "name": "Retries",
    "description": "How requests retry",
    "content": TEXT,
    "reason": "one subject",
}
INTO = {"op": "merge", "sources": ["Retry delay"], "into": "Retry limit", "content": TEXT, "reason": "one subject"}
SETTLE = {"op": "supersede", "target": "Retry limit", "by": "Retry delay", "reason": "newer"}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(folder, clock):
    with FileStore(folder, with_clock(clock)) as store:
        yield store


@pytest.fixture
def retries(store, clock):
    store.save(LIMIT)
    clock.advance(days=1)
    store.save(DELAY)


def tidied(store, **options):
    plan = tidy(store, **options)
    plan.apply()
    return [(step.action, step.path) for step in plan.steps]


def test_unused_memory_goes_stale_at_30_days_and_is_archived_at_90(store, folder, clock):
    saved = store.save(CACHE).entry
    mtime = (folder / saved.path).stat().st_mtime_ns
    clock.advance(days=29)
    assert tidied(store) == []
    clock.advance(days=1)
    assert tidied(store) == [("stale", saved.path)]
    (marked,) = store.list(metadata={"stale": True})
    assert (marked.updated, (folder / saved.path).stat().st_mtime_ns) == (saved.updated, mtime)
    clock.advance(days=59)
    assert tidied(store) == []
    clock.advance(days=1)
    assert tidied(store) == [("archive", saved.path)]
    assert [entry.content for entry in store.list(archived=True)] == ["At boot."]


def test_use_revives_a_stale_memory_to_its_old_bytes(store, folder, clock):
    store.save(CACHE)
    before = snapshot(folder)
    clock.advance(days=89)
    tidied(store)
    assert store.find_relevant("how does cache warming work")
    clock.advance(days=2)
    assert tidied(store) == [("revive", "cache-warming.md")]
    assert snapshot(folder) == before


def test_restoring_or_renaming_is_use(store, clock):
    store.save(CACHE)
    clock.advance(days=100)
    tidied(store)
    store.apply([Restore(CACHE.name)])
    assert tidied(store) == []
    clock.advance(days=100)
    store.apply([Rename(CACHE.name, "Warm-up")])
    assert tidied(store) == []


@pytest.mark.parametrize(
    "fields", [{"source": None}, {"source": "import"}, {"pinned": True}, {"type": "user"}, {"type": "feedback"}]
)
def test_protected_memory_never_ages(store, clock, fields):
    store.save(replace(CACHE, **fields))
    clock.advance(days=400)
    assert tidied(store) == []


def test_shared_folder_does_not_age_but_its_memories_expire(store, clock):
    store.save(CACHE)
    store.save(Entry("Freeze", expires=clock.now + timedelta(days=3)))
    clock.advance(days=400)
    assert tidied(store, shared=True) == [("archive", "freeze.md")]


@pytest.mark.parametrize("damage", [None, b"", b"\xff\x00junk", b'[1]\n[5, "cache-war'])
def test_lost_usage_data_restarts_the_clock(store, folder, clock, damage):
    store.save(CACHE)
    clock.advance(days=400)
    usage = folder / ".flyto" / "usage"
    usage.unlink() if damage is None else usage.write_bytes(damage)
    assert tidied(store) == []
    clock.advance(days=30)
    assert tidied(store) == [("stale", "cache-warming.md")]


@pytest.mark.parametrize(("expired", "kept", "refused"), [(10, 2, True), (9, 0, False), (12, 3, False)])
def test_mass_retirement_is_refused(store, clock, expired, kept, refused):
    store.apply(Add(Entry(f"Note {n}", expires=clock.now if n < expired else None)) for n in range(expired + kept))
    plan = tidy(store)
    if refused:
        with pytest.raises(GuardRejected, match="10 of 12"):
            plan.apply()
    else:
        plan.apply()
    assert len(store.list(archived=True)) == (0 if refused else expired)


def test_plan_changes_nothing_and_undo_restores_every_byte(store, folder, clock, retries):
    (folder / "MEMORY.md").write_bytes(b"# Mine\r\n- [Limit](retry-limit.md) matters\r\n- [Freeze](freeze.md)\r\n")
    (folder / "freeze.md").write_bytes(f"\ufeff---\r\nexpires: 2026-01-01\r\n---\r\n{TOKEN}\r\n".encode())
    (folder / "links.md").write_bytes(b"Caf\xe9: see [[Retry delay]]")
    store.save(replace(CACHE, content="After [[Retry limit]]."))
    clock.advance(days=40)
    before = snapshot(folder)
    plan = tidy(store, model=ScriptedModel(reply(MERGE)))
    assert snapshot(folder) == before
    assert "+++ retries.md" in plan.diff and "+++ .archive/freeze.md" in plan.diff and TOKEN not in plan.diff
    receipt = plan.apply()
    assert (store.history()[0].id, store.history()[0].action) == (receipt.batch, "tidy")
    merged, cache = store.get("Retries"), store.get(CACHE.name)
    assert (merged.content, merged.source, merged.tags) == (TEXT, "tidy", ("net",))
    assert (cache.content, cache.metadata) == ("After [[Retries]].", {"stale": True})
    assert b"one subject" in snapshot(folder)[".archive/retry-delay.md"]
    store.undo()
    assert snapshot(folder) == before


@pytest.mark.parametrize("change", [INTO, {**MERGE, "name": "Retry limit"}])
def test_merge_into_a_memory_archives_both_old_texts_and_revives_it(store, clock, retries, change):
    clock.advance(days=40)
    tidied(store)
    tidied(store, model=ScriptedModel(reply(change)))
    assert [(e.path, e.content, e.metadata) for e in store.list()] == [("retry-limit.md", TEXT, {})]
    assert {entry.superseded_by for entry in store.list(archived=True)} == {"retry-limit.md"}
    assert len(store.list(archived=True)) == 2


def test_persons_text_does_not_start_to_age_by_being_merged(store, clock):
    store.apply([Add(LIMIT), Add(replace(DELAY, source=None))])
    tidied(store, model=ScriptedModel(reply(MERGE)))
    clock.advance(days=400)
    assert (store.get("Retries").source, tidied(store)) == (None, [])


def test_contradiction_is_settled_for_the_newer_memory(store, retries):
    assert tidied(store, model=ScriptedModel(reply(SETTLE))) == [("supersede", "retry-limit.md")]
    assert [entry.name for entry in store.list()] == ["Retry delay"]


BAD = {
    "no such target": ({**INTO, "into": "ghost.md"}, "unknown target"),
    "no such source": ({**MERGE, "sources": ["retry-limit.md", "ghost.md"]}, "unknown target"),
    "no such winner": ({**SETTLE, "by": "ghost.md"}, "unknown target"),
    "claimed but not written": ({**INTO, "content": None}, "lacks backoff_ms"),
    "drops a path": ({**MERGE, "content": "MAX_RETRIES is 3 and backoff_ms doubles."}, "lacks src/net/retry.py"),
    "drops the target's own": ({**INTO, "content": "backoff_ms doubles."}, "lacks MAX_RETRIES"),
    "into itself": ({**INTO, "sources": ["Retry limit"]}, "at least two"),
    "by itself": ({**SETTLE, "by": "Retry limit"}, "itself"),
    "older wins": ({**SETTLE, "target": "Retry delay", "by": "Retry limit"}, "older"),
    "no reason": ({**MERGE, "reason": ""}, '"reason"'),
    "sources is text": ({**MERGE, "sources": "all"}, "must be a list"),
    "takes an unseen name": ({**MERGE, "name": "Rule"}, "already exists"),
    "pinned source": ({**MERGE, "sources": ["Retry limit", "Rule"]}, "unknown target"),
    "private source": ({**MERGE, "sources": ["Retry limit", "Me"]}, "unknown target"),
    "secret": ({**MERGE, "content": f"{TEXT} {TOKEN}"}, "secret"),
    "delete": ({"op": "delete", "target": "Retry limit"}, "merge or supersede"),
}


@pytest.mark.parametrize(("change", "reason"), BAD.values(), ids=BAD)
def test_bad_merge_is_refused(store, folder, retries, change, reason):
    store.apply([Add(Entry("Rule", content="Retry.", pinned=True)), Add(Entry("Me", content="Retry.", type="user"))])
    before = snapshot(folder)
    plan = tidy(store, model=ScriptedModel(reply(change), reply(change)))
    plan.apply()
    assert reason in plan.rejected[0]
    assert snapshot(folder) == before


def test_memory_is_used_by_one_change_only(store, retries):
    plan = tidy(store, model=ScriptedModel(*[reply(SETTLE, INTO)] * 2))
    assert (len(plan.steps), "already uses" in plan.rejected[0]) == (1, True)


@pytest.mark.parametrize("name", ["Retry limit", "Retry delay"])
@pytest.mark.parametrize("early", [True, False])
def test_edit_made_after_the_model_read_is_never_lost(store, retries, name, early):
    def model(system, user):
        if early:
            store.save(Entry(name, content="Edited."))
        return reply(SETTLE)

    with pytest.raises(RevisionConflict):
        plan = tidy(store, model=model)
        store.save(Entry(name, content="Edited."))
        plan.apply()
    assert (store.get(name).content, len(store.list())) == ("Edited.", 2)


def test_groups_are_bounded_and_runs_go_round_the_folder(store, folder, clock):
    store.apply(Add(Entry(f"Note {n}", content=f"topic{n % 15}")) for n in range(120))
    (folder / "key.md").write_text(f"Note topic1 {TOKEN}")
    seen = set()
    for _ in range(2):
        clock.advance(days=1)
        model = ScriptedModel(*[reply()] * 10)
        tidied(store, model=model)
        groups = [records(user, "existing") for _, user in model.calls]
        assert max(map(len, groups)) == 8
        seen.update(memory["name"] for group in groups for memory in group)
    assert seen == {f"Note {n}" for n in range(120)}


def test_due_after_seven_days_or_ten_new_memories(store, clock):
    def save(count, prefix, source=None):
        store.apply(Add(Entry(f"{prefix} {n}", source=source)) for n in range(count))

    assert not is_due(store)
    save(9, "First")
    assert not is_due(store)
    save(1, "Tenth")
    assert is_due(store)
    tidied(store)
    clock.advance(seconds=5)
    store.save(Entry("First 0", content="An edit is not a new memory."))
    save(9, "Second")
    save(5, "Merged", "tidy")
    assert not is_due(store)
    save(1, "Last")
    assert is_due(store)
    tidied(store)
    clock.advance(days=6)
    assert not is_due(store)
    clock.advance(days=1)
    assert is_due(store)


def test_tidy_needs_a_folder_and_creates_none(tmp_path):
    with pytest.raises(ConfigError, match="FileStore"):
        tidy(InMemoryStore())
    with FileStore(tmp_path / "absent") as store:
        assert tidied(store) == []
    assert not (tmp_path / "absent").exists()


def test_identifiers_are_told_from_prose():
    words = ["src/a.py", "~/.config", "setup.cfg", ".env", "retryCount", "MAX_AGE", "--force", "PAY-12", "a::b"]
    prose = "Use and/or read-only I/O, e.g. 3.5 or 24/7 on 01/02/2026. It is done."
    text = f"{prose} {', '.join(words)}; (see https://x.test/a?b=1), `make test`, 在queue_size里."
    assert identifiers(text) == [*words, "https://x.test/a?b=1", "make test", "queue_size"]
    assert missing("Set max_age in a/b.py", "Set max_age_days in a/b.pyc") == ["max_age", "a/b.py"]


def test_secret_in_a_description_reaches_no_model_even_in_a_complaint(store, folder):
    store.apply([Add(LIMIT), Add(DELAY)])
    secret = "k9_Zq7xW2mP4vL8"
    header = f"---\nname: Retry host\ndescription: Log in at https://bob:{secret}@db.example.org/a\n---\n"
    (folder / "retry-host.md").write_text(header + "Retries go there.\n")
    prompts = []

    def model(system, user):
        prompts.append(user)
        return reply({**MERGE, "sources": [*MERGE["sources"], "retry-host.md"]})

    assert not tidy(store, model=model).steps
    assert len(prompts) == 2 and not any("db.example.org" in prompt or secret in prompt for prompt in prompts)
