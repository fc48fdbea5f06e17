import json

import pytest
from hypothesis import given, strategies as st

from flyto_memory.integrations.agent_files.json_text import JsonText

words = st.text('ab/*,}]" \\é\n', max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
gaps = st.sampled_from(["", " ", "\n", "\n\t", " // note }\n", '/* "note", */', "\r\n  "])


@st.composite
def commented(draw):
    """An object, and a text of it with comments in every place that may hold one."""
    value = draw(st.dictionaries(words, values, max_size=4))
    members = [f"{draw(gaps)}{json.dumps(key)}:{json.dumps(item)}{draw(gaps)}" for key, item in value.items()]
    trailing = draw(st.sampled_from(["", ","])) if members else ""
    return value, f"{draw(gaps)}{{{','.join(members)}{trailing}{draw(gaps)}}}{draw(gaps)}"


@given(commented(), values)
def test_adding_a_member_keeps_every_value_and_comment(sample, new):
    value, text = sample
    document = JsonText(text)
    document.set(["ours", "list", 0], new)
    assert JsonText(document.text).value == {**value, "ours": {"list": [new]}}
    assert document.text.count("note") == text.count("note")


@given(commented(), st.data())
def test_removing_any_member_keeps_every_other_value_and_comment(sample, data):
    value, text = sample
    document = JsonText(text)
    for key in data.draw(st.permutations(list(value))):
        document.remove([key])
        del value[key]
        assert JsonText(document.text).value == value
        assert document.text.count("note") == text.count("note")


@given(st.dictionaries(words, values, max_size=4), st.sampled_from([None, 2, 4, "\t"]))
def test_plain_json_stays_plain_and_comes_back_exactly(value, indent):
    text = json.dumps(value, indent=indent) + "\n"
    document = JsonText(text)
    document.set(["ours"], {"args": ["mcp"]})
    assert json.loads(document.text) == {**value, "ours": {"args": ["mcp"]}}
    document.remove(["ours"])
    assert document.text == text


def test_a_new_member_follows_the_comment_and_the_indentation_before_it():
    document = JsonText('{\n\t"a": 1 // one\n}\n')
    document.set(["b"], [2])
    assert document.text == '{\n\t"a": 1, // one\n\t"b": [\n\t\t2\n\t]\n}\n'


def test_the_last_of_two_equal_keys_is_the_one_that_changes():
    document = JsonText('{"a": {"x": 1}, "a": {"y": 2}}')
    document.set(["a", "z"], 3)
    assert document.text == '{"a": {"x": 1}, "a": {"y": 2, "z": 3}}'


@pytest.mark.parametrize("text", ["{", '{"a": }', "{'a': 1}", '{"a": 1} x', '{"a": 1 /* open', '{"a": 1,,}', "{,}"])
def test_broken_text_is_refused(text):
    with pytest.raises(ValueError):
        JsonText(text)
