"""A path that one memory has left, and another has taken."""

import pytest

from flyto_memory import InvalidEntry, Rename


def text(name, body):
    return f"---\nname: {name}\n---\n{body}\n"


@pytest.mark.parametrize("first", [0, 1])
def test_an_edit_is_not_merged_into_the_memory_that_took_its_path(pair, first):
    machines = pair({"c.md": text("C#", "sharp\nnotes")})
    machines[0].write("c.md", text("C#", "sharp\nnotes\nmore"))
    machines[1].write("c.md", text("C++", "plus"))
    for side in (first, 1 - first, first):
        assert not machines[side].sync().conflicts
    for machine in machines:
        assert {entry.name: entry.content for entry in machine.store.list()} == {
            "C#": "sharp\nnotes\nmore",
            "C++": "plus",
        }


@pytest.mark.parametrize("renamed", [True, False])
def test_resolving_an_old_conflict_does_not_overwrite_the_memory_that_took_its_path(pair, renamed):
    one, two = pair({"c.md": text("C#", "old")}, conflicts="local")
    one.write("c.md", text("C#", "one"))
    two.write("c.md", text("C#", "two"))
    one.sync()
    two.sync()
    if renamed:
        two.store.apply([Rename("C#", "Sharp")])
    two.write("c.md", text("C++", "plus"))
    if renamed:
        two.resolve("remote")
        assert two.store.get("Sharp").content == "one"
    else:
        with pytest.raises(InvalidEntry, match="another memory"):
            two.resolve("remote")
    assert two.store.get("c.md").content == "plus"


def test_an_edit_follows_a_memory_that_was_moved_and_edited_though_its_path_is_taken(pair):
    one, two = pair({"c.md": text("C#", "one\ntwo\nthree\nfour")})
    one.write("sharp.md", text("Sharp", "zero\none\ntwo\nthree\nfour"))
    one.write("c.md", text("C++", "plus"))
    two.write("c.md", text("C#", "one\ntwo\nthree\nfour\nfive"))
    one.sync()
    two.sync()
    contents = {entry.path: entry.content.split() for entry in two.store.list()}
    assert contents == {"c.md": ["plus"], "sharp.md": ["zero", "one", "two", "three", "four", "five"]}
