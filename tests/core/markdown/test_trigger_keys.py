import pickle
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from flyto_memory import Entry, InvalidEntry, SecretDetected
from flyto_memory.core.entry import entry_to_json
from flyto_memory.core.guards import checked
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.markdown.header_writer import write_new
from flyto_memory.core.triggers import TRIGGERS

LISTS = {
    "recall_when": ("ship it", "tag, then publish"),
    "paths": ("src/**/*.{ts,tsx}", "Makefile"),
    "commands": ("git stash",),
    "errors": ("fatal: not a git repository", "404"),
}


def note(header):
    return f"---\nname: A\ndescription: B\n{header}\n---\nBody\n"


def lists_of(entry):
    return {key: getattr(entry, key) for key in TRIGGERS if getattr(entry, key)}


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("paths: src/*.py, docs/**", {"paths": ("src/*.py", "docs/**")}),
        ("paths: [*.ts, web/*.{css,scss}] # ours", {"paths": ("*.ts", "web/*.{css,scss}")}),
        ('paths:\n  - "a/**" # why\n\n  # more\n  - **/b.py', {"paths": ("a/**", "**/b.py")}),
        ("paths: [\n  'a/**',\n  \"app/[id]/*\",\n]", {"paths": ("a/**", "app/[id]/*")}),
        ("globs: *.ts,*.tsx\nalwaysApply: false", {"paths": ("*.ts", "*.tsx")}),
        ("applyTo: '**/*.go, **/go.mod'", {"paths": ("**/*.go", "**/go.mod")}),
        ("inclusion: fileMatch\nfileMatchPattern: ['ui/**']", {"paths": ("ui/**",)}),
        ("globs: old/**\npaths: [new/**]", {"paths": ("new/**",)}),
        ("Commands: git stash", {"commands": ("git stash",)}),
        ("errors: no such table, or none yet", {"errors": ("no such table, or none yet",)}),
        ("errors:\n- KeyError: 'id'\n- fatal: bad object", {"errors": ("KeyError: 'id'", "fatal: bad object")}),
        ("recall_when:\n  - don't ship\n  - a long\n    phrase", {"recall_when": ("don't ship", "a long phrase")}),
        ("recall_when: [it's slow, what's up]", {"recall_when": ("it's slow", "what's up")}),
        ("metadata:\n  recall_when: [ship]\n  paths: [a]", {"recall_when": ("ship",), "paths": ("a",)}),
        ("metadata:\n  paths: [a]", {}),
        ("globs:\npaths: null", {}),
    ],
)
def test_lists_are_read_as_their_writers_meant_them(header, expected):
    assert lists_of(read_entry("a.md", note(header).encode())) == expected


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(TRIGGERS), st.lists(st.text("ab1 ,:#'\"\\[]{}*-\n\x1bé", max_size=8), max_size=3))
def test_any_list_reads_back_as_it_was_saved(key, items):
    entry = checked(Entry("A", **{key: items}))
    assert getattr(read_entry("a.md", write_new(entry)), key) == getattr(entry, key)


@pytest.mark.parametrize("header", ["alwaysApply: true", "inclusion: always", "trigger: always_on", 'applyTo: "**"'])
def test_a_rule_that_always_applies_is_pinned_until_it_is_unpinned(store, folder, header):
    folder.mkdir(exist_ok=True)
    (folder / "a.md").write_text(note(header))
    assert store.get("A").pinned
    assert not store.save(replace(store.get("A"), pinned=False)).entry.pinned
    assert header in (folder / "a.md").read_text()


@pytest.mark.parametrize(
    "header",
    [
        "errors: 3",
        "errors: [404, 500]",
        "errors:\n  - code: 42",
        "commands: false",
        "commands: {build: make, test: make test}",
        "commands:\n  - name: build\n    run: make",
        "paths:\n  /users:\n    get: all",
        "paths: [{from: a, to: b}]",
        "recall_when: [[a, b]]",
    ],
)
def test_a_key_in_another_shape_is_left_untouched(store, folder, header):
    folder.mkdir(exist_ok=True)
    (folder / "a.md").write_text(note(header))
    assert lists_of(store.get("A")) == {}
    receipt = store.save(Entry("A", content="New", **LISTS))
    assert f"\n{header}\n" in (folder / "a.md").read_text()
    assert len(lists_of(receipt.entry)) == 3
    assert "for something else" in receipt.warnings[0]


def test_an_update_keeps_the_lists_that_it_does_not_mention(store):
    path = store.save(Entry("A", content="One", metadata={"paths": ["mine"]}, **LISTS)).entry.path
    assert store.save(Entry("A", content="Two")).entry.metadata == {"paths": ["mine"]}
    assert lists_of(store.save(Entry("A", content="Three", path=path)).entry) == LISTS
    assert set(lists_of(store.save(replace(store.get("A"), paths=())).entry)) == set(TRIGGERS) - {"paths"}


def test_another_tools_globs_can_be_overridden_but_are_never_edited(store, folder):
    folder.mkdir(exist_ok=True)
    (folder / "a.md").write_text(note("globs: *.ts"))
    store.save(replace(store.get("A"), content="New"))
    assert "paths" not in (folder / "a.md").read_text()
    assert store.save(replace(store.get("A"), paths=())).entry.paths == ()
    assert "globs: *.ts" in (folder / "a.md").read_text()


@pytest.mark.parametrize("key", TRIGGERS)
def test_limits_and_secrets_are_refused(store, key):
    for items in ([f"item {n}" for n in range(51)], ["x" * 201], [7]):
        with pytest.raises(InvalidEntry, match=key):
            store.save(Entry("A", **{key: items}))
    with pytest.raises(SecretDetected, match=key):
        store.save(Entry("A", **{key: ["ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"]}))


def test_a_file_past_the_limits_still_opens_and_loses_nothing(store, folder):
    folder.mkdir(exist_ok=True)
    header = f"paths: [{', '.join(f'dir{n}/**' for n in range(60))}]"
    (folder / "a.md").write_text(note(header))
    assert len(store.save(replace(store.get("A"), content="New")).entry.paths) == 50
    assert header in (folder / "a.md").read_text()


def test_an_entry_pickled_before_the_lists_existed_still_works(store):
    entry = Entry("A", content="One")
    for key in TRIGGERS:
        del vars(entry)[key]
    old = pickle.loads(pickle.dumps(entry))
    assert old == Entry("A", content="One")
    assert entry_to_json(old)["paths"] == []
    assert store.save(old).entry.content == "One"
