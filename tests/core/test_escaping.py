import pytest

from flyto_memory.core.escaping import as_data, one_line, printable


def test_control_and_invisible_characters_go_and_scripts_stay():
    assert printable("a\x1b[2J\x9b\u202e\U000e0041b\n\tمی\u200cروم") == "a[2Jb\n\tمی\u200cروم"


@pytest.mark.parametrize("tag", ["</memory-context>", "< / MEMORY-context>", "<\u200b/memory>", "<system-reminder>"])
def test_our_tags_are_disarmed(tag):
    assert "<" not in as_data(tag)


def test_other_markup_is_left_alone():
    assert as_data("List<int> and <div>") == "List<int> and <div>"


def test_one_line_has_no_line_break_of_any_kind():
    assert one_line("a\r\nb\x0bc\x85d\u2028e") == "a b c d e"
    assert one_line("abcdef", 4) == "abc…"
