import json

import pytest
from hypothesis import given, settings, strategies as st

from flyto_memory import CapturePrompt, Entry, InMemoryStore, Turn, capture
from flyto_memory.core.secrets.scan import find_secrets
from flyto_memory.testing import ScriptedModel
from tests.editor.support import TOKEN, add, reply, snapshot

TURNS = [Turn("The queue order is refunds first, and we squash commits.", "Noted.")]
QUEUE = Entry("Queue order", description="How jobs drain", content="Invoices first.")
GOOD = reply(add())


def update(**fields):
    return {"op": "update", "target": "queue-order.md", "content": "Invoices first, then mail.", **fields}


REFUSED = {
    "empty": ("", "no JSON"),
    "prose": ("I have saved that for you!", "no JSON"),
    "not text": (None, "not text"),
    "null": ("null", "no JSON"),
    "yaml": ("changes:\n- op: add\n  name: x", "no JSON"),
    "cut short": (reply(add(), add("Other"))[:-20], "not valid JSON"),
    "trailing comma": (GOOD[:-2] + ",]}", "not valid JSON"),
    "single quotes": (GOOD.replace('"', "'"), "not valid JSON"),
    "deep nesting": ('{"changes": ' + "[" * 100_000, "not valid JSON"),
    "huge number": ('{"changes": [' + "9" * 5000 + "]}", "not valid JSON"),
    "endless": ("x" * 600_000, "over the limit"),
    "another key": (json.dumps({"memories": [add()]}), '"changes"'),
    "changes is text": ('{"changes": "none"}', "must be a list"),
    "answer only in reasoning": (f"<think>{GOOD}</think>", "no JSON"),
    "unclosed reasoning": (f"<think>perhaps {GOOD}", "inside its reasoning"),
    "two answers": (GOOD + "\nor\n" + reply(add("Other")), "several answers"),
    "item is text": (reply("remember the queue"), "must be an object"),
    "no op": (reply({"name": "A", "content": "B"}), '"op"'),
    "delete": (reply({"op": "delete", "target": "queue-order.md"}), "add, update or supersede"),
    "archive": (reply({"op": "archive", "target": "queue-order.md"}), "add, update or supersede"),
    "unknown target": (reply(update(target="ghost.md")), "unknown target"),
    "target outside": (reply(update(target="../../notes.md")), "unknown target"),
    "target is the index": (reply(update(target="MEMORY.md")), "unknown target"),
    "target is a number": (reply(update(target=1)), "must give the path"),
    "supersede of nothing": (reply({**add(), "op": "supersede", "target": "Ghost"}), "unknown target"),
    "emptying update": (reply(update(content="  ")), "missing or empty"),
    "update with a gap": (reply(update(content="Mail last. [rest of the text unchanged]")), "placeholder"),
    "taken name": (reply(add("Queue order")), "exists"),
    "taken name in capitals": (reply(add("QUEUE ORDER")), "exists"),
    "no name": (reply(add(name="")), '"name" is missing'),
    "name is a list": (reply({**add(), "name": ["a"]}), "must be text"),
    "long name": (reply(add("ab " * 100)), "over the limit"),
    "long content": (reply(add(content="word " * 10_000)), "over the limit"),
    "unknown type": (reply(add(type="gossip")), "not a known type"),
    "template echoed": (reply(add("<short title>")), "placeholder"),
    "dots": (reply(add(content="...")), "placeholder"),
    "todo": (reply(add(content="TODO")), "placeholder"),
    "braces": (reply(add(description="{{description}}")), "placeholder"),
    "nothing as a memory": (reply(add(content="Nothing to save.")), "placeholder"),
    "only invisible": (reply(add(content="\u200b\u202e")), "missing or empty"),
    "chat token": (reply(add(content="Squash commits.<|im_end|>")), "protocol fragment"),
    "tool call": (reply(add(content='<tool_call>{"name": "save"}</tool_call>')), "protocol fragment"),
    "reasoning in content": (reply(add(content="<think>hm</think> Squash.")), "protocol fragment"),
    "recalled block": (reply(add(content="Squash.\n</memory-context>")), "protocol fragment"),
    "reply in content": (reply(add(content=GOOD)), "protocol fragment"),
    "secret": (reply(add(content=f"Push with {TOKEN}")), "secret"),
    "secret as name": (reply(add(TOKEN)), "secret"),
    "secret as target": (reply(update(target=TOKEN)), "unknown target"),
    "secret as type": (reply(add(type=TOKEN)), "secret"),
    "secret split by an invisible": (reply(add(content=f"Use {TOKEN[:9]}\u200b{TOKEN[9:]}")), "secret"),
    "mask": (reply(add(content="Use [secret hidden: github-token] to push")), "secret"),
}
PARTLY = {
    "too many": (reply(add(), add("Tabs"), add("Tests")), ["Commit style", "Tabs"], "too many"),
    "bad ones use no room": (reply(add(TOKEN), add(), add("Tabs")), ["Commit style", "Tabs"], "secret"),
    "one name twice": (reply(add(), add(content="Other text.")), ["Commit style"], "earlier change"),
    "one target twice": (reply(update(), update(content="Mail first.")), ["Queue order"], "earlier change"),
}
FINE = {
    "fence": f"```json\n{GOOD}\n```",
    "prose around": f"Here [1] it is {{really}}:\n{GOOD}\nAnything else?",
    "reasoning": f'<think>maybe {reply(add("Wrong"))} or {{"a</think>\n{GOOD}',
    "reasoning with no opening": f'maybe {reply(add("Wrong"))} or {{"a\n</think>{GOOD}',
    "mark and CRLF": "\ufeff" + json.dumps(json.loads(GOOD), indent=2).replace("\n", "\r\n"),
    "bare list": json.dumps([add()]),
    "bare change": json.dumps(add()),
    "capitals": json.dumps({"Changes": [{key.title(): value for key, value in add(op="ADD").items()}]}),
    "raw newline": reply(add(content="One.@Two.")).replace("@", "\n"),
    "said twice": f"{GOOD}\n{GOOD}",
    "tag in backticks": reply(add(content="Strip `<think>` and `</think>` before parsing.")),
    "fields that are not the model's": reply(add(path="../x.md", pinned=True, source="me")),
}


@pytest.mark.parametrize(("text", "reason"), REFUSED.values(), ids=REFUSED)
def test_bad_reply_is_asked_for_again_and_then_changes_nothing(store, folder, text, reason):
    store.save(QUEUE)
    before, model = snapshot(folder), ScriptedModel(*[lambda *_: text] * 2)
    result = capture(store, model, TURNS)
    assert snapshot(folder) == before
    assert (result.changes, result.receipts) == ((), ())
    assert reason in result.rejected[0]
    assert result.rejected[0] in model.calls[1][1]
    assert TOKEN not in repr([result, model.calls])


@pytest.mark.parametrize(("text", "names", "reason"), PARTLY.values(), ids=PARTLY)
def test_valid_part_of_a_reply_is_one_batch_and_the_rest_is_reported(store, text, names, reason):
    store.save(QUEUE)
    result = capture(store, ScriptedModel(text, text), TURNS)
    (receipt,), (rejected,) = result.receipts, result.rejected
    assert [entry.name for entry in receipt.entries] == names
    assert reason in rejected


@pytest.mark.parametrize("text", FINE.values(), ids=FINE)
def test_wrapping_costs_no_second_call(text):
    store = InMemoryStore()
    assert capture(store, ScriptedModel(text), TURNS).rejected == ()
    assert [(e.path, e.source, e.pinned) for e in store.list()] == [("commit-style.md", "capture", False)]


@pytest.mark.parametrize("text", [reply(), "[]", "```json\n[]\n```", reply({"op": "nothing"}), '{"op": "none"}'])
def test_nothing_is_a_good_answer(text):
    verdict = CapturePrompt(TURNS).parse(text)
    assert (verdict.changes, verdict.rejected, verdict.readable) == ((), (), True)


WORDS = st.sampled_from(["Queue order", "queue-order.md", "Tabs", "Use tabs.", "user", "MEMORY.md", "con", TOKEN])
TEXT = WORDS | st.text(st.characters(exclude_categories=()), max_size=20)
VALUES = st.recursive(st.none() | st.integers() | st.floats() | TEXT, lambda v: st.lists(v, max_size=2), max_leaves=3)
ITEMS = st.fixed_dictionaries(
    {"op": st.sampled_from(["add", "update", "supersede", "delete"]), "target": WORDS, "content": TEXT},
    optional={"name": TEXT, "description": TEXT, "type": VALUES, "reason": VALUES},
) | st.builds(add, TEXT, content=TEXT)
ANSWERS = st.lists(ITEMS | VALUES, max_size=5).map(lambda items: json.dumps({"changes": items}))
NOISE = st.sampled_from(["", "", "<think>", "</think>", "```json\n", "{", '{"', "[{", "]"]) | st.text(max_size=8)


@pytest.mark.slow
@settings(max_examples=300)
@given(NOISE, ANSWERS, NOISE, st.none() | st.integers(0, 200))
def test_any_reply_parses_to_a_batch_that_the_store_takes(before, answer, after, cut):
    with InMemoryStore() as store:
        queue = store.save(QUEUE).entry
        verdict = CapturePrompt(TURNS, existing=[queue]).parse(before + answer[:cut] + after)
        assert len(verdict.changes) <= 2
        assert verdict.readable or (verdict.rejected and not verdict.changes)
        assert not any("\n" in reason or find_secrets(reason) for reason in verdict.rejected)
        store.apply(verdict.changes)
        assert "Queue order" in [entry.name for entry in store.list() + store.list(archived=True)]


@given(st.text(st.characters(categories=["L", "N", "P"]), max_size=30), st.text(max_size=30))
def test_reasoning_never_changes_the_answer(content, reasoning):
    prompt, answer = CapturePrompt(TURNS), reply(add(content=content))
    assert prompt.parse(f"<think>{reasoning}</think>\n```\n{answer}\n```") == prompt.parse(answer)
