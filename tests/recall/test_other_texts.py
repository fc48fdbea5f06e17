"""What recall finds besides a memory's name, description and body, and what it does not take for the user's words."""

import pytest
from click.testing import CliRunner

from flyto_memory import AmbiguousName, Archive, Conversation, Entry, FileStore, with_watcher
from flyto_memory.cli.main import cli
from flyto_memory.recall.text.typed import typed

MEMORY_MD = """\
# Shop
<!-- a comment about walruses -->
- [Queue order](queue-order.md) — pelicans
- **Other pointer with a long label**: [[queue-order]]

## Billing
- Invoices are numbered per tenant,
  never globally.
- Rounding is half-even.

Never do these:
- truncate the audit table

| Port | Service |
|---|---|
| 7421 | thumbnailer |

Restart it with
```sh
# not a heading

systemctl restart gizmo
```
"""


def write(folder, name, text):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")


def names(matches):
    return [match.entry.name for match in matches]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("invoice numbers", "Invoices are numbered per tenant,\n  never globally."),
        ("truncate audit", "Never do these:\n- truncate the audit table"),
        ("thumbnailer", "| 7421 | thumbnailer |"),
        ("gizmo", "Restart it with\n```sh\n# not a heading\n\nsystemctl restart gizmo\n```"),
    ],
)
def test_a_fact_in_memory_md_is_found(store, folder, query, text):
    write(folder, "MEMORY.md", MEMORY_MD)
    for (match,) in (store.search(query), store.find_relevant(query)):
        assert (match.entry.name, match.entry.path, match.entry.content) == ("Billing", "MEMORY.md", text)


def test_facts_are_no_memories_and_pointers_are_no_facts(store, folder):
    write(folder, "MEMORY.md", MEMORY_MD)
    store.save(Entry("Refunds", description="Refunds drain first"))
    assert names(store.search("refunds walruses pelicans pointer")) == ["Refunds"]
    assert [entry.name for entry in store.list()] == ["Refunds"]
    assert store.get("Billing") is None


@pytest.mark.parametrize("name", ["Billing", "billing", "MEMORY.md"])
def test_a_model_reads_facts_by_the_name_or_path_that_a_search_gave(store, folder, name):
    write(folder, "MEMORY.md", MEMORY_MD)
    text = Conversation(store).tools.call("memory_read", {"name": name}).text
    assert text.index("per tenant") < text.index("half-even") < text.index("thumbnailer")
    assert ("# Shop" in text) == (name == "MEMORY.md")


def test_show_prints_facts_and_other_commands_say_where_they_are(folder):
    write(folder, "MEMORY.md", MEMORY_MD)
    assert "half-even" in CliRunner().invoke(cli, ["--dir", str(folder), "show", "Billing"]).output
    refusal = CliRunner().invoke(cli, ["--dir", str(folder), "archive", "Billing"])
    assert "text in MEMORY.md itself" in f"{refusal.output}{refusal.exception}"


def test_a_model_cannot_change_a_fact(store, folder):
    write(folder, "MEMORY.md", "Rounding is half-even, says MEMORY.md.\n")
    assert "the user's own" in Conversation(store).tools.call("memory_archive", {"name": "MEMORY.md"}).text


@pytest.mark.parametrize("options", [(), (with_watcher(),)], ids=["scanned", "watched"])
def test_facts_follow_the_file_and_come_once(folder, options):
    write(folder, "MEMORY.md", MEMORY_MD)
    with FileStore(folder, *options) as store:
        conversation = Conversation(store)
        assert conversation.context("rounding").count("half-even") == 1
        assert conversation.context("rounding") == ""
        assert store.find_relevant("rounding", exclude=["MEMORY.md"]) == []
        write(folder, "MEMORY.md", MEMORY_MD.replace("half-even", "downward"))
        assert [match.entry.content for match in store.search("rounding")] == ["Rounding is downward."]
        (folder / "MEMORY.md").unlink()
        assert store.search("rounding") == []


def test_a_title_or_alias_is_searched_and_looked_up_but_a_name_wins(store, folder):
    write(folder, "0042.md", "---\ntitle: Blue-green switch\naliases:\n  - Cutover\n  - swap\n---\nGo slowly.\n")
    write(folder, "other.md", "---\naliases: [swap, Flip]\n---\nText.\n")
    store.save(Entry("flip", content="Mine."))
    assert names(store.search("cutover")) == names(store.find_relevant("do the blue-green switch")) == ["0042"]
    assert store.get("blue-green switch").name == store.get("Cutover").name == "0042"
    assert store.get("Flip").content == "Mine."
    with pytest.raises(AmbiguousName):
        store.get("swap")
    store.apply([Archive("cutover")])
    assert store.get("cutover") is None


def test_cues_are_searched_and_given_as_the_reason(store):
    store.save(Entry("Tags", description="A bot owns the main branch", recall_when=["bump a version", "cut a release"]))
    (match,) = store.find_relevant("cutting the releases, zebra")
    assert match.reasons[0] == 'cue "cut a release"'
    assert match.reasons[1] == "words: release, cut"


def test_a_cue_counts_as_a_name_unless_its_word_calls_for_other_memories_too(store):
    def evidence():
        events = []
        store.find_relevant("bump nokogiri for the advisory", trace=events.append)
        return {event.data["path"]: event.data["evidence"] for event in events}

    store.save(Entry("gems", description="Upgrade with care, one gem each time", recall_when=["bump dependencies"]))
    store.save(Entry("pods", description="Upgrade with care", recall_when=["bump gem dependencies each time"]))
    both = evidence()
    assert both["gems.md"] > both["pods.md"]
    store.save(Entry("pods", description="Upgrade with care", content="A bump hurts.", recall_when=["ios build"]))
    assert evidence()["gems.md"] > both["gems.md"]


@pytest.mark.parametrize("word", ["followup", "searchable", "429ing"])
def test_another_form_of_a_word_is_found(store, word):
    store.save(Entry("Limits", description="A follow-up search gets 429"))
    assert names(store.find_relevant(word)) == ["Limits"]


def test_a_reason_holds_no_piece_of_a_secret(store, folder):
    piece = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    write(folder, "a.md", f"---\nrecall_when: [login with ghp_{piece}]\n---\nLogin needs ghp_{piece}\n")
    (match,) = store.search(f"login ghp_{piece}")
    assert "login" in match.reasons[0]
    assert piece[:8] not in str(match.reasons)


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<task-notification>\n<status>done</status>\n</task-notification>", ""),
        ("<ide_selection>lines 1 to 9</ide_selection>tidy <system-reminder>a</system-reminder>this", "tidy this"),
        ('<teammate-message id="a">idle</teammate-message>', ""),
        ("<editorContext>a.py</editorContext><userRequest>tidy this</userRequest>", "tidy this"),
        ("<command-message>busy</command-message><command-args>tidy this</command-args>", "tidy this"),
        ("# Context from my IDE setup:\n## Active file: a.py\n## My request for Codex:\ntidy this", "tidy this"),
        ("tidy this\n--- Content from referenced files ---\nx\n--- End of content ---", "tidy this"),
        ("[Image #1] tidy this [Request interrupted by user]", "tidy this"),
        ("why is <el-table>rows</el-table> slow", "why is <el-table>rows</el-table> slow"),
        ("what does <ide_selection> mean", "what does <ide_selection> mean"),
    ],
)
def test_only_what_the_user_typed_is_the_query(prompt, words):
    assert typed(prompt).split() == words.split()


def test_an_agents_block_recalls_nothing(store):
    store.save(Entry("Editor", description="Opened files are formatted on save"))
    assert store.find_relevant("<ide_opened_file>opened files, formatted</ide_opened_file>\nthanks") == []
