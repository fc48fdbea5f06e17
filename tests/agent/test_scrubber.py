from itertools import pairwise

import pytest
from hypothesis import given, seed, settings, strategies as st

from flyto_memory import StreamScrubber
from flyto_memory.agent.context import CLOSE, OPEN, PREAMBLE

BLOCK = f"{OPEN}\n{PREAMBLE}\nhidden\n{CLOSE}"
MENTIONS = [
    f"The {OPEN} tag holds memories.",
    f"It sits between {OPEN} and {CLOSE} tags.",
    f"Write `{OPEN}x{CLOSE}` for that.",
    f"{OPEN} is the tag.\nMore.",
    f"It is called {OPEN}\nand that is all.",
    f"It is called {OPEN}",
    f"这个{OPEN}标签很有用",
    "a < b and <memory-con",
]
REMOVALS = [
    (f"Hi.\n{BLOCK}\nBye.", "Hi.\nBye."),
    (f"Hi. {BLOCK} Bye.", "Hi.  Bye."),
    (f"{OPEN}\r\nhidden\r\n{CLOSE}\r\nBye.", "Bye."),
    (f"a {OPEN}\nhidden\n{CLOSE} b", "a  b"),
    (f"a{OPEN.upper()}hidden{CLOSE.upper()}b", "ab"),
    (f"{OPEN} hidden {CLOSE}b", "b"),
    (f"Hi.\n{OPEN}\nnever closed", "Hi.\n"),
    (f"Hi. {OPEN}\n{PREAMBLE}\nnever closed </memory-con", "Hi. "),
    (f"It is called {OPEN}\nlike this:\n{BLOCK}", f"It is called {OPEN}\nlike this:\n"),
    (f"{BLOCK}{BLOCK}\nBye.", "Bye."),
]


def scrub(text, cuts=()):
    scrubber = StreamScrubber()
    edges = [0, *sorted(cuts), len(text)]
    return "".join(scrubber.feed(text[start:end]) for start, end in pairwise(edges)) + scrubber.flush()


@pytest.mark.parametrize(("text", "expected"), [*REMOVALS, *zip(MENTIONS, MENTIONS, strict=True)])
def test_a_block_goes_and_a_mention_stays_at_every_boundary(text, expected):
    assert {scrub(text, [cut]) for cut in range(len(text))} | {scrub(text, range(len(text)))} == {expected}


@seed(5)
@settings(max_examples=300)
@given(st.lists(st.sampled_from([BLOCK, "Plain.", "", "1 < 2", *MENTIONS]), max_size=8), st.data())
def test_any_reply_loses_exactly_its_blocks(lines, data):
    text = "".join(line + "\n" for line in lines)
    cuts = data.draw(st.lists(st.integers(0, len(text)), max_size=30))
    assert scrub(text, cuts) == "".join(line + "\n" for line in lines if line != BLOCK)


@seed(5)
@settings(max_examples=500)
@given(st.lists(st.sampled_from([OPEN, CLOSE, PREAMBLE, "<memory", "\n", "\r", " ", "`", "x", "字", "<", "."])))
def test_the_split_never_changes_the_result(parts):
    text = "".join(parts)
    assert scrub(text, range(len(text))) == scrub(text)


def test_ordinary_text_is_not_held_back():
    scrubber = StreamScrubber()
    assert [scrubber.feed(chunk) for chunk in ("Hello", " <b>", " <mem", "o>")] == ["Hello", " <b>", " ", "<memo>"]


def test_a_doubtful_tag_does_not_hold_the_stream_for_ever():
    text = f"It is called {OPEN}\n" + "word " * 2000
    assert StreamScrubber().feed(text) == text


def test_a_flush_starts_afresh():
    scrubber = StreamScrubber()
    assert scrubber.feed(f"{OPEN}\nopen") + scrubber.flush() == ""
    assert scrubber.feed("Next reply") == "Next reply"
