import re
import threading

from flyto_memory import CodingExtractor, Conversation, Entry, InMemoryStore, Turn, with_observer
from flyto_memory.editor.capture.background import BackgroundCapture
from flyto_memory.testing import ScriptedModel
from tests.editor.support import add, records, reply

EACH_TURN = CodingExtractor(every=1)


def said(model):
    return [[m["text"] for m in records(user, "messages") if m["from"] == "user"] for _, user in model.calls]


def test_fact_that_changes_in_fifty_turns_leaves_one_live_memory_and_one_archived(store):
    def model(system, user):
        """Knows only what the prompt shows it."""
        places = re.findall(r"We deploy to (\w+)", " ".join(m["text"] for m in records(user, "messages")))
        known = [memory for memory in records(user, "existing") if memory["name"].startswith("Deploy")]
        if not places:
            return reply()
        change = add(f"Deploy to {places[-1]}", content=f"We deploy to {places[-1]}.")
        return reply({**change, "op": "supersede", "target": known[0]["path"]} if known else change)

    for number in range(30):
        store.save(Entry(f"Module {number}", content=f"Please rename helper {number} with care."))
    facts = {3: "We deploy to Heroku.", 17: "We deploy to Heroku.", 33: "We deploy to Fly.", 48: "We deploy to Fly."}
    conversation, counted = Conversation(store), ScriptedModel(*[model] * 10)
    conversation.enable_capture(counted)
    for number in range(1, 51):
        conversation.record(Turn(facts.get(number, f"Please rename helper {number}."), "Done."))
    conversation.close()
    assert len(counted.calls) == 10
    assert [entry.content for entry in store.list() if entry.source] == ["We deploy to Fly."]
    (old,) = store.list(archived=True)
    assert (old.content, old.superseded_by) == ("We deploy to Heroku.", "deploy-to-fly.md")


def test_slow_model_delays_no_turn_and_no_close():
    store, release = InMemoryStore(), threading.Event()
    background = BackgroundCapture(store, lambda *_: release.wait(60) and reply(add()), extractor=EACH_TURN)
    background.observe(Turn("one", ""))
    background.observe(Turn("two", ""))
    assert not background.flush(0.01)
    background.close()
    assert store.list() == []
    release.set()
    assert background.flush(60)
    assert len(store.list()) == 1


def test_window_in_which_the_agent_saved_is_skipped_and_close_takes_the_rest():
    model = ScriptedModel(reply())
    background = BackgroundCapture(InMemoryStore(), model, system="host")
    for number in range(7):
        background.observe(Turn(f"turn {number}", ""), saved=number == 2)
    background.close()
    background.observe(Turn("late", ""))
    assert background.flush(60)
    assert said(model) == [["turn 5", "turn 6"]]
    assert model.calls[0][0] == "host"


def test_failed_window_is_tried_again_before_later_ones():
    events, model = [], ScriptedModel(OSError("private words"), reply(add()), reply())
    background = BackgroundCapture(InMemoryStore(with_observer(events.append)), model)
    background.observe(Turn("one", ""))
    assert not background.flush(60)
    background.observe(Turn("two", ""))
    assert background.flush(60)
    assert said(model) == [["one"], ["one"], ["two"]]
    assert [event.data["reason"] for event in events if event.name == "capture.failed"] == ["OSError"]


def test_window_that_always_fails_is_given_up():
    model = ScriptedModel(*[OSError()] * 9)
    background = BackgroundCapture(InMemoryStore(), model)
    background.observe(Turn("one", ""))
    assert [background.flush(60) for _ in range(6)] == [False] * 4 + [True] * 2
    assert len(model.calls) == 5


def test_capture_cannot_trigger_itself():
    def recorded(system, user):
        background.observe(Turn("on this thread", ""))
        background.flush()
        other = threading.Thread(target=background.observe, args=[Turn(user, "on another")])
        other.start()
        other.join()
        return reply()

    model = ScriptedModel(recorded)
    background = BackgroundCapture(InMemoryStore(), model, extractor=EACH_TURN)
    background.observe(Turn("one", ""))
    assert background.flush(60) and background.flush(60)
    assert len(model.calls) == 1


def test_pasted_log_costs_one_call():
    model = ScriptedModel(reply())
    background = BackgroundCapture(InMemoryStore(), model)
    background.observe(Turn("Start. " + "log line\n" * 20_000 + "End.", ""))
    background.close()
    ((text,),) = said(model)
    assert text.startswith("Start.") and text.endswith("End.")
