from difflib import SequenceMatcher

from hypothesis import given, strategies as st

from flyto_memory.sync.merge import lines
from flyto_memory.sync.merge.lines import merge_lines

texts = st.lists(st.integers(0, 60).map("{}\n".format), min_size=60, max_size=150)


@given(texts, texts)
def test_a_change_on_one_side_comes_through_whole(base, changed):
    assert merge_lines(base, changed, base) == merge_lines(base, base, changed) == changed


def test_a_reformatted_long_note_merges_without_comparing_every_pair_of_lines(monkeypatch):
    pairs = []

    def counting(junk, old, new, **options):
        pairs.append(len(old) * len(new))
        return SequenceMatcher(junk, old, new, **options)

    monkeypatch.setattr(lines, "SequenceMatcher", counting)
    base = [f"line {number}\n" for number in range(8000)]
    reformatted = [f"- {line}" if number % 2 else line for number, line in enumerate(base)]
    edited = [*base[:4000], "edited\n", *base[4001:]]
    assert merge_lines(base, reformatted, edited) == [*reformatted[:4000], "edited\n", *reformatted[4001:]]
    assert sum(pairs) < 50 * len(base)
