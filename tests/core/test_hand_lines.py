from hypothesis import given, strategies as st

from flyto_memory import Add, Archive, Entry
from flyto_memory.core.memory_md import hand_lines
from flyto_memory.core.memory_md.hand_lines import HandLines, put_lines, take_lines


@given(st.permutations(range(8)), st.integers(0, 8))
def test_many_edits_in_place_equal_one_at_a_time(order, count):
    text = whole = "# Notes\n" + "".join(f"- [{n}](m{n}.md)\n" + "plain\n" * (n % 3 == 0) for n in range(8))
    lines, notes = HandLines(text), []
    for target in (f"m{number}.md" for number in order[:count]):
        text, taken = take_lines(text, lambda link, target=target: link.target == target)
        assert lines.take(lambda link: True, [target]) == taken
        notes += taken
    assert lines.text == text
    assert put_lines(text, reversed(notes), "\n") == whole


def test_a_batch_reads_the_links_of_memory_md_once(store, folder, monkeypatch):
    store.apply([Add(Entry(f"m{number}")) for number in range(20)])
    (folder / "MEMORY.md").write_text("".join(f"- [x](m{number}.md)\n" for number in range(20)))
    reads, find_links = [], hand_lines.find_links
    monkeypatch.setattr(hand_lines, "find_links", lambda text: reads.append(text) or find_links(text))
    store.apply([Archive(f"m{number}") for number in range(19)])
    assert len(reads) == 1 and (folder / "MEMORY.md").read_text() == "- [x](m19.md)\n"
