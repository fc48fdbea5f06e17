from dataclasses import replace

import pytest

from flyto_memory import InvalidEntry, TypeInfo
from flyto_memory.core.types.files import edit_type, read_type, write_type
from flyto_memory.core.types.presets import PRESETS

AWKWARD = TypeInfo("no", scope="local", description='a: "b" # c', examples=["one, two", "[x]"], sort_order=0)


@pytest.mark.parametrize("info", [*PRESETS.values(), AWKWARD], ids=lambda info: info.name)
def test_a_written_type_reads_back(info):
    assert read_type(".types/x.md", write_type(info)) == info


@pytest.mark.parametrize(
    "header",
    ["scope: private", "Scope: 'Private'", "scope: private # mine", "metadata:\n  scope: private"],
)
def test_a_scope_is_read_however_it_is_written(header):
    assert read_type(".types/diary.md", f"---\n{header}\n---\n".encode()).scope == "private"


@pytest.mark.parametrize("text", ["---\nscope: privat\n---\n", "---\nscope:\n---\n", "# Diary\n\nscope: private\n", ""])
def test_a_scope_that_cannot_be_read_counts_as_local_and_is_reported(text):
    problems = []
    assert read_type(".types/diary.md", text.encode(), problems).scope == "local"
    assert "counts as local" in problems[0]


def test_one_bad_value_does_not_lose_the_type():
    problems, data = [], b"---\nscope: private\nsort_order: soon\nwhen-to-save: Daily\nexamples: Rain, again\n---\n"
    info = read_type(".types/diary.md", data, problems)
    assert (info.scope, info.when_to_save, info.examples, len(problems)) == ("private", "Daily", ("Rain, again",), 1)


def test_an_edit_changes_only_the_lines_that_differ():
    data = b"---\r\n# ours\r\nname: runbook\r\nhow-to-use: Skim it\r\nowner: ops\r\n---\r\nSteps\r\n"
    info = replace(read_type(".types/runbook.md", data), how_to_use="Follow it")
    assert edit_type(".types/runbook.md", data, info) == data.replace(b"Skim", b"Follow")


def test_a_type_of_a_newer_format_is_read_and_never_rewritten():
    data = b"---\nname: runbook\nversion: 99\n---\n"
    with pytest.raises(InvalidEntry, match="upgrade"):
        edit_type(".types/runbook.md", data, read_type(".types/runbook.md", data))


@pytest.mark.parametrize(
    "text",
    [
        "---\nscope = private\n---\n",
        "+++\nscope = 'private'\n+++\n",
        "---\nscope\uff1aprivate\n---\n",
        "---\nscope: private\nscope: team\n---\n",
        "# Health\n\n- **Scope:** private\n",
    ],
)
def test_a_scope_in_another_notation_or_given_twice_counts_as_local(text):
    problems = []
    assert read_type(".types/health.md", text.encode(), problems).scope == "local"
    assert "counts as local" in problems[0]
