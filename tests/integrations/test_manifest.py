import json

import pytest

from flyto_memory import Conversation, Entry, InvalidEntry
from flyto_memory.integrations.manifest import manifest


def test_the_command_prints_the_real_tools_and_the_folder_s_types(run, store, folder):
    (folder / ".types").mkdir()
    (folder / ".types" / "runbook.md").write_text("---\nname: runbook\ndescription: Steps for an incident\n---\n")
    printed = json.loads(run("--dir", folder, "manifest").stdout)
    assert [tool.pop("read_only") for tool in printed["tools"]] == [True, True, False, False, False]
    assert printed["tools"] == Conversation(store).tools.anthropic()
    assert [kind["name"] for kind in printed["types"]] == ["user", "feedback", "project", "reference", "runbook"]


def test_a_stated_limit_is_the_one_in_force(store):
    limit = manifest(store)["limits"]["name_characters"]
    store.save(Entry("n" * limit))
    with pytest.raises(InvalidEntry):
        store.save(Entry("n" * (limit + 1)))
