import codecs
from dataclasses import replace
from datetime import UTC, datetime

import frontmatter
import pytest
from hypothesis import given, settings, strategies as st

from flyto_memory import Entry, InvalidEntry
from flyto_memory.core.guards import checked
from flyto_memory.core.markdown.header_reader import read_entry
from flyto_memory.core.markdown.header_writer import write_new, write_over

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
CLEAN = "---\nname: Café\ndescription: Où\ntype: feedback\nupdated: 2026-03-04T12:00:00Z\n---\nOne.\nTwo.\n"

# text of note.md -> name, description, type
FORMS = {
    "---\nname: A\ndescription: B\nmetadata:\n  type: user\n---\n\nBody\n": ("A", "B", "user"),
    "---\nname: A\ndescription: B\nmetadata: \n  node_type: feedback\n---\nBody\n": ("A", "B", "feedback"),
    "---\nname: A\ndescription: B\nmetadata: {type: user, n: 1}\n---\nBody\n": ("A", "B", "user"),
    '---\nname: ""\nmetadata:\n  node_type: memory\n---\n\nBody\n': ("note", "Body", None),
    "---\nname: Bug #7\ndescription: order: a, b\ntype: project # so far\n---\nBody\n": (
        "Bug #7",
        "order: a, b",
        "project",
    ),
    '---\nname: no\ndescription: "Ship" means "deploy"\n---\nBody\n': ("no", '"Ship" means "deploy"', None),
    "---\nname: 12:30\ndescription: @team/ui\ncontent: x\n7: y\n---\nBody\n": ("12:30", "@team/ui", None),
    "---\nname: 2026-02-30\ndescription: `make` it\n---\nBody": ("2026-02-30", "`make` it", None),
    "---\nname: 'it''s'\ndescription: >-\n  folded\n  text\n---\nBody\n": ("it's", "folded text", None),
    '---\nname: A\ndescription: "C:\\Users\\me"\n---\nBody\n': ("A", "C:\\Users\\me", None),
    "---\nname: A\ndescription: wrapped by\nan editor\n---\nBody\n": ("A", "wrapped by an editor", None),
    "\n---  \nName: A\nDESCRIPTION: B\nType: Decision\n---\nBody\n": ("A", "B", "decision"),
    "---\nslug: x\n---\n\n---\nname: A\ndescription: B\n---\n\nBody\n": ("A", "B", None),
    "---\nname: A\ndescription: B\n---\n---\nname: A\ndescription: B\n---\nBody\n": ("A", "B", None),
    "---\n  name: A\n  description: B\n  metadata:\n    type: user\n---\nBody\n": ("A", "B", "user"),
    "---\xa0\nname：A\ndescription:B\npinned:true\ntype: “user”\n---\xa0\nBody\n": ("A", "B", "user"),
    "name: A\ndescription: B\n\nBody\n": ("A", "B", None),
    "---\nname: A\ndescription: B\n\nBody\n\n---\n\nMore\n": ("A", "B", None),
    "<!-- aside -->\n\n# Title\n\nBody\n": ("note", "Title", None),
    "---\nBody between rules\n---\nMore\n": ("note", "Body between rules", None),
    '{"name": "json"}\nBody\n': ("note", '{"name": "json"}', None),
}


def read(text, problems=None):
    return read_entry("note.md", text if isinstance(text, bytes) else text.encode(), 0, problems)


@pytest.mark.parametrize(("text", "expected"), FORMS.items())
def test_reads_what_people_write(text, expected):
    entry = read(text)
    assert (entry.name, entry.description, entry.type) == expected
    assert "Body" in entry.content


@pytest.mark.parametrize("text", FORMS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_body_leaves_every_other_line(text, newline):
    data = text.replace("\n", newline).encode()
    wanted = replace(read(data), content=read(data).content + "\nAdded", updated=NOON)
    written = write_over("note.md", data, wanted)
    assert replace(read(written), revision=None) == replace(wanted, revision=None)
    lines = iter(written.decode().split(newline))
    assert all(line in lines for line in text.split("\n"))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r").encode(),
    ],
)
def test_other_encodings_read_the_same_and_are_kept(data):
    entry = read(data)
    assert replace(entry, revision=None) == replace(read(CLEAN), revision=None)
    there = write_over("note.md", data, replace(entry, content="Else."))
    assert write_over("note.md", there, entry) == data


@pytest.mark.parametrize(
    ("data", "content"),
    [
        (codecs.BOM_UTF8 * 2 + CLEAN.encode(), "One.\nTwo."),
        (CLEAN.replace("\n", "\r\r\n").encode(), "One.\r\nTwo.\r"),
        (CLEAN.encode() + "库存 from PowerShell\r\n".encode("utf-16-le"), "One.\nTwo.\n库存 from PowerShell"),
        (CLEAN.encode("utf-16")[:-1], "One.\nTwo.\ufffd"),
        (CLEAN.encode() + b"\0" * 300, "One.\nTwo.\n" + "\0" * 300),
    ],
    ids=["two marks", "line ends converted twice", "appended in UTF-16", "torn UTF-16", "padded with zeros"],
)
def test_a_mangled_file_keeps_its_header_and_text(data, content):
    entry = read(data)
    assert (entry.name, entry.type, entry.content) == ("Café", "feedback", content)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title\n---\nname: A\n---\nBody\n", "read as body text"),
        ("---\nstray\nname: A\n---\nBody\n", "read as body text"),
        ('+++\nname = "A"\n+++\nBody\n', "read as body text"),
        ("---\nname: A\n<<<<<<< HEAD\ntype: user\n=======\ntype: project\n>>>>>>> b\n---\n", "merge conflict"),
    ],
)
def test_a_header_that_cannot_be_read_is_reported(text, cause):
    problems = []
    read(text, problems)
    assert cause in problems[0]


def test_a_legacy_file_moves_to_utf8_only_when_it_must():
    written = write_over("note.md", CLEAN.encode("cp1252"), replace(read(CLEAN), content="库存"))
    assert "name: Café\n" in written.decode()


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-03-14", '"2026-03-14"', "2026/3/14", "14.03.2026", "14/03/2026", "3/14/2026", "14 March 2026"),
        *("Mar 14th, 2026", "14-Mar-26", "2026年3月14日", "Sat, 14 Mar 2026 01:00:00 +0100", "2026-03-14 12:00 AM UTC"),
    ],
)
def test_date_spellings(spelling):
    assert read(f"---\nname: A\nupdated: {spelling}\n---\n").updated == datetime(2026, 3, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelling", "cause"), [("01/02/2026", "day first"), ("2026-02-30", "day"), ("soon", "not a date")]
)
def test_a_doubtful_date_is_reported_and_not_guessed(spelling, cause):
    problems = []
    assert read(f"---\nname: A\nexpires: {spelling}\n---\n", problems).expires is None
    assert problems[0].startswith("line 3: expires")
    assert cause in problems[0]


def test_age_is_the_later_of_updated_and_modified():
    entry = read("---\nupdated: 2026-01-01\nmetadata:\n  modified: 2026-03-04T12:00:00.000Z\n---\n")
    assert entry.updated == NOON


@pytest.mark.parametrize("raw", ["[a, b c]", '["a", "b c"]', "a, b c", "#a #b c", "\n  - a\n  - b c", "\n- a\n- 'b c'"])
def test_tag_spellings(raw):
    assert read(f"---\nname: A\ntags: {raw}\n---\n").tags == ("a", "b c")


def test_aliases_are_not_expanded():
    rows = "".join(f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(9))
    entry = read(f"---\nname: A\nmetadata:\n  k0: &k0 [x]\n{rows}tags: [&t 'a', *t]\n---\n")
    assert len(repr(entry)) < 2000


def test_a_nested_type_is_changed_where_it_stands():
    data = b"---\nname: A\nmetadata:\n    type: user  \n    keep: 'me'\n---\nBody\n"
    entry = replace(read(data), type="project", metadata={"keep": "me", "new": 1}, updated=None)
    expected = b"---\nname: A\nmetadata:\n    type: project\n    keep: 'me'\n    new: 1\n---\nBody\n"
    assert write_over("note.md", data, entry) == expected


def test_a_newer_version_is_read_and_never_rewritten():
    data = b"---\nname: A\nversion: 7\n---\nBody\n"
    assert read(data).content == "Body"
    with pytest.raises(InvalidEntry, match="version 7"):
        write_over("note.md", data, replace(read(data), content="New"))


texts = st.text(max_size=30) | st.sampled_from(
    ["no", "null", "1e3", "0o7", "a: b", "a #b", "- a", "---", "'", "[x]", "ü "]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
pieces = [
    "---",
    "\n",
    "\r\n",
    "name: ",
    "description:",
    "metadata:",
    "  ",
    "type: ",
    "tags: ",
    '"',
    "[",
    "{",
    "x",
    "- ",
    "#",
]
noise = st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=30).map("".join)
entries = st.builds(
    Entry,
    texts.filter(lambda name: name.strip() and min(name.strip()) >= " "),
    description=texts,
    type=st.just("project"),
    content=noise,
    tags=st.lists(texts, max_size=3),
    source=texts,
    pinned=st.booleans(),
    metadata=st.dictionaries(texts, values, max_size=3),
    updated=st.just(NOON),
    path=st.just("note.md"),
).map(checked)


@settings(max_examples=300)
@given(entries)
def test_what_we_write_reads_back_here_and_in_strict_yaml(entry):
    data = write_new(entry)
    assert replace(read(data), revision=None) == entry
    header, _ = frontmatter.parse(data.decode())
    assert (header["name"], header["description"]) == (entry.name, entry.description)
    assert header.get("metadata", {}) == entry.metadata


@pytest.mark.slow
@settings(max_examples=500)
@given(
    st.binary(max_size=60) | noise.map(str.encode) | noise.map(lambda text: f"---\n{text}\n---\nBody".encode()), entries
)
def test_any_file_reads_and_can_become_any_entry(data, entry):
    assert isinstance(read(data).name, str)
    assert replace(read(write_over("note.md", data, entry)), revision=None) == entry
