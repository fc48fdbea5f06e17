import pytest
from hypothesis import given, strategies as st

from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.sync.merge.files import has_markers, merge_file
from flyto_memory.sync.merge.lines import Clash, merge_lines

BASE = "---\nname: Queue\ndescription: Order\nupdated: 2026-01-01\n---\none\ntwo\nthree\n"
lines = st.lists(st.sampled_from("abcde"), max_size=8)


def merged(local, remote, base=BASE, **options):
    result = merge_file(base and base.encode(), local.encode(), remote.encode(), **options)
    return result.data.decode(), result.clean


@given(lines, lines)
def test_a_change_on_one_side_or_the_same_on_both_is_taken_whole(base, side):
    assert merge_lines(base, side, base) == merge_lines(base, base, side) == merge_lines(base, side, side) == side


@given(lines, lines, lines)
def test_no_added_line_is_dropped(base, local, remote):
    pieces = merge_lines(base, local, remote)
    kept = {line for piece in pieces for line in ([piece] if isinstance(piece, str) else piece.local + piece.remote)}
    assert {*local, *remote} - set(base) <= kept


@pytest.mark.parametrize(
    ("local", "remote", "result"),
    [("Xbc", "aYc", "XYc"), ("abcX", "abcY", "abcYX"), ("ab", "abcY", "abY"), ("c", "a", ""), ("aXbc", "aYc", "aXYc")],
)
def test_changes_that_only_touch_are_both_made(local, remote, result):
    assert merge_lines(list("abc"), list(local), list(remote)) == list(result)


def test_a_line_edited_on_one_side_and_removed_on_the_other_clashes():
    assert merge_lines(list("abc"), list("aXc"), list("ac")) == ["a", Clash(["X"], []), "c"]


def test_different_keys_and_lines_merge_and_the_later_stamp_wins():
    local = BASE.replace("Order", "New order").replace("01-01", "03-01").replace("one", "ONE")
    remote = BASE.replace("\n---\n", "\ntags: [a]\n---\n").replace("01-01", "05-01").replace("three", "THREE")
    expected = "---\nname: Queue\ndescription: New order\nupdated: 2026-05-01\ntags: [a]\n---\nONE\ntwo\nTHREE\n"
    assert merged(local, remote) == (expected, True)


def test_a_key_added_on_both_sides_appears_once_with_the_local_value():
    local, remote = BASE.replace("name:", "source: here\nname:"), BASE.replace("\n---\n", "\nsource: there\n---\n")
    text, clean = merged(local, remote)
    assert not clean and has_markers(text.encode())
    assert text.count("source:") == 1
    assert read_entry("a.md", text.encode()).source == "here"


def test_nested_keys_merge_one_by_one():
    base = "---\nname: A\nmetadata:\n  type: user\n  modified: 2026-01-01\n---\none\n"
    local = base.replace("01-01", "02-01").replace("user", "project")
    remote = base.replace("01-01", "03-01\n  owner: ops")
    assert merged(local, remote, base) == (remote.replace("user", "project"), True)


def test_a_comment_and_a_removed_key_are_changes_like_any_other():
    local, remote = BASE.replace("description: Order\n", ""), BASE.replace("updated:", "# checked\nupdated:")
    assert merged(local, remote) == (remote.replace("description: Order\n", ""), True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_saving_in_another_encoding_or_line_ending_is_no_conflict(encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    result = merge_file(BASE.encode(), saved(BASE.replace("one", "café")), BASE.replace("three", "3").encode())
    assert result == (saved(BASE.replace("one", "café").replace("three", "3")), True)


def test_lines_appended_to_a_file_with_no_final_newline_stay_apart():
    assert merged("a\nb", "a\nc", "a") == ("a\nc\nb", True)


def test_two_new_memories_at_one_path_conflict_but_two_new_indexes_do_not():
    assert merged("mine\n", "yours\n", None)[1] is False
    assert merged("# Notes\n- a\n", "# Notes\n- b\n", None, is_memory_md=True) == ("# Notes\n- b\n- a\n", True)
