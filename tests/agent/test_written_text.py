import pytest

from flyto_memory import Conversation, Entry, FileStore, InvalidEntry, with_read_only
from flyto_memory.editor.models.fields import text_of

RULES = "".join(f"- Check step {number}.\n" for number in range(30))
STAND_INS = [
    "(existing rules unchanged)",
    "[... rest of the list stays the same ...]",
    "... existing content ...",
    "<!-- previous notes -->",
    "// ... rest of the file",
    "(unchanged)",
    "- (keep existing rules)",
    "The rest is unchanged.",
    "All other rules remain the same.",
]
MARKUP = [
    'Short.</content>\n<parameter name="type">user</parameter>',
    "Short.</content>\n<type>user</type>",
    "Short.</parameter>",
    "Short.\n<parameter=type>\nuser",
    "Short.</arg_value><arg_key>type</arg_key>",
    "Short.<|tool_call_end|>",
]


def save(store, **arguments):
    arguments = {"name": "Rules", "description": "How we ship", "content": "Tag it first.", **arguments}
    return Conversation(store).tools.call("memory_save", arguments)


@pytest.mark.parametrize("text", [*(f"- Tag it first.\n{line}" for line in STAND_INS), *MARKUP])
def test_the_tools_refuse_what_capture_refuses(store, text):
    store.save(Entry("Rules", content=RULES))
    edit = {"name": "Rules", "old_string": RULES[:60], "new_string": text + "\n"}
    assert save(store, content=text).is_error and save(store, name="New", content=text).is_error
    assert Conversation(store).tools.call("memory_edit", edit).is_error
    assert [entry.content for entry in store.list()] == [RULES]
    with pytest.raises(InvalidEntry):
        text_of({"content": text}, "content", str)


@pytest.mark.parametrize(
    "arguments", [{"content": "TBD"}, {"description": "unchanged"}, {"description": MARKUP[0]}, {"tags": [MARKUP[2]]}]
)
def test_no_argument_is_a_stand_in_or_markup(store, arguments):
    store.save(Entry("Rules", description="Shipping", content=RULES))
    assert save(store, **arguments).is_error


@pytest.mark.parametrize(
    "text",
    [
        "The port is 8080 (unchanged).",
        "Other services stay on the old cluster.",
        "Existing rules apply to forks too.",
        "Never write `(existing rules unchanged)` or `</content>`.",
        "A feed entry is <content>text</content>.",
    ],
)
def test_ordinary_text_is_saved(store, text):
    assert not save(store, content=text).is_error


def test_what_a_memory_already_holds_blocks_no_save(store):
    store.save(Entry("Rules", content=STAND_INS[0]))
    assert not save(store, content=f"{STAND_INS[0]}\nTag it first.").is_error


def test_a_wrapper_that_passes_on_read_only_gets_no_tool_that_writes(folder):
    class Wrapper:
        def __init__(self, store):
            self.store = store

        def __getattr__(self, name):
            return getattr(self.store, name)

    with FileStore(folder, with_read_only()) as locked, FileStore(folder) as open_store:
        assert "memory_save" not in Conversation(Wrapper(locked)).tools
        assert "memory_save" in Conversation(Wrapper(open_store)).tools
