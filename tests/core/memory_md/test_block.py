import html
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings, strategies as st

from flyto_memory import Add, Archive, Entry, Rename, Restore, Supersede
from flyto_memory.core.memory_md.block import compose, hand_bytes

HAND = "# Notes\r\n\r\n- [One](one.md) — my hook\r\n- [Two](two.md)\r\n"
HAND += "- [One](one.md) or [Two](two.md)\r\nSee [one](one.md).\r\n"


@pytest.fixture
def memory_md(folder):
    return folder / "MEMORY.md"


@pytest.fixture
def curated(store, memory_md):
    memory_md.write_bytes(HAND.encode())
    store.apply([Add(Entry("One")), Add(Entry("Two"))])


def test_the_block_lists_by_type_what_the_text_does_not_link(store, memory_md, curated):
    assert memory_md.read_bytes() == HAND.encode()
    store.save(Entry("Three", description="line\nbreak [x](one.md)"))
    store.save(Entry("Me", type="user"))
    assert memory_md.read_bytes().startswith(HAND.encode())
    assert memory_md.read_bytes().decode().removeprefix(HAND).split("\r\n")[1:-2] == [
        "## user",
        "- [Me](me.md)",
        "## project",
        "- [Three](three.md) — line break \\[x\\] (one.md)",
    ]


def test_text_typed_inside_and_after_the_block_survives(store, memory_md):
    store.apply([Add(Entry("One", description="first")), Add(Entry("Two", description="second"))])
    section = "\n## project\n\nMine,  with spaces \n"
    memory_md.write_text(memory_md.read_text().replace("first\n", "first, edited\nInside\n") + section)
    store.save(Entry("Three"))
    text = memory_md.read_text()
    assert text.startswith("- [One](one.md) — first, edited\nInside\n" + section + "<!-- flyto-memory:begin")
    assert text.count("one.md") == text.count("two.md") == 1


def test_a_full_memory_md_keeps_pinned_and_newest_and_counts_the_rest(store, memory_md):
    store.save(Entry("Pinned", pinned=True, updated=datetime(2020, 1, 1, tzinfo=UTC)))
    store.apply([Add(Entry(f"Note {n}")) for n in range(203)])
    receipt = store.save(Entry("Last"))
    lines = memory_md.read_text().splitlines()
    listed = [line for line in lines if line.startswith("- ")]
    assert len(lines) == 200
    assert listed[:3] == ["- [Pinned](pinned.md)", "- [Last](last.md)", "- [Note 202](note-202.md)"]
    assert lines[-2].startswith(f"WARNING: {205 - len(listed)} more memories")
    assert "full" in receipt.warnings[0]


def test_the_block_keeps_to_the_byte_limit(store, memory_md):
    store.apply([Add(Entry(f"메모 {n}", description="배포" * 70)) for n in range(100)])
    assert 24_000 < memory_md.stat().st_size <= 25_000


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_overlong_memory_md_is_cut_for_the_model_and_whole_on_disk(store, memory_md, newline):
    line = "- " + "배포 로그" * 20
    data = ((line + newline) * 150).encode()
    memory_md.write_bytes(data)
    store.save(Entry("One"))
    *kept, warning = store.index_text().splitlines()
    assert len(store.index_text().encode()) <= 25_000
    assert set(kept) == {line}
    assert warning.startswith("WARNING")
    assert memory_md.read_bytes().startswith(data)


@pytest.mark.parametrize("bring_back", [lambda store: store.apply([Restore("One")]), lambda store: store.undo()])
def test_a_retired_memorys_own_line_goes_and_comes_back(store, folder, memory_md, curated, bring_back):
    before = (folder / "one.md").read_bytes()
    store.apply([Archive("One")])
    assert memory_md.read_bytes() == HAND.replace("- [One](one.md) — my hook\r\n", "").encode()
    memory_md.write_bytes(b"Added since\r\n" + memory_md.read_bytes())
    bring_back(store)
    assert memory_md.read_bytes() == b"Added since\r\n" + HAND.encode()
    assert (folder / "one.md").read_bytes() == before


def test_a_missing_file_removes_no_line(store, folder, memory_md, curated):
    (folder / "one.md").unlink()
    store.update_index()
    assert memory_md.read_bytes() == HAND.encode()


@pytest.mark.parametrize("change", [Rename("One", "Uno"), Supersede("One", Entry("Uno"))])
def test_links_follow_a_memory(store, folder, memory_md, curated, change):
    (folder / "sub").mkdir()
    (folder / "sub" / "b.md").write_text("[[One]], [[One|it]], [up](../one.md#top), `[[One]]`, [[Two]]\n")
    age = store.get("b").updated
    store.apply([change])
    assert hand_bytes(memory_md.read_bytes()) == HAND.replace("one.md", "uno.md").encode()
    assert store.get("b").content == "[[Uno]], [[Uno|it]], [up](../uno.md#top), `[[One]]`, [[Two]]"
    assert store.get("b").updated == age


def test_an_index_in_another_letter_case_is_the_index(store, folder):
    (folder / "memory.md").write_text("# Mine\n")
    store.save(Entry("One"))
    assert [entry.name for entry in store.list()] == ["One"]
    assert store.index_text() == "# Mine\n## project\n- [One](one.md)\n"
    assert sorted(path.name for path in folder.glob("*.md")) == ["memory.md", "one.md"]


typed = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"), max_size=12), max_size=4)


@settings(max_examples=300)
@given(typed, typed, typed, st.integers(1, 3), st.sampled_from(["\n", "\r\n"]))
def test_no_typed_line_is_ever_lost(above, inside, below, place, newline):
    block = compose(b"", b"", ["## project", "- [A](a.md)"]).decode().splitlines()
    lines = [*above, *block[:place], *inside, *block[place:], *below]
    hand = hand_bytes("".join(line + newline for line in lines).encode())
    expected = [*above, *(inside if any(map(str.strip, inside)) else []), *below]
    assert hand.decode() == "".join(line + newline for line in expected)
    assert hand_bytes(compose(hand, b"", ["- [B](b.md)"])) == hand


@pytest.mark.parametrize(
    ("text", "encoding"), [("# 库存\n", "gbk"), ("# エラー\n", "shift_jis"), ("# Café\n", "cp1252")]
)
def test_text_in_a_legacy_encoding_keeps_its_bytes(store, memory_md, text, encoding):
    memory_md.write_bytes(text.encode(encoding))
    store.save(Entry("库存", description="Où"))
    assert memory_md.read_bytes().startswith(text.encode(encoding))
    assert "[库存](库存.md) - Où" in html.unescape(memory_md.read_bytes().decode(encoding))
    store.delete("库存")
    assert memory_md.read_bytes() == text.encode(encoding)
