import pytest

from flyto_memory import Add, ConfigError, Entry, InvalidEntry, Turn, TurnBuffer, TurnMemory


def test_a_buffer_keeps_the_last_turns_in_order():
    buffer, turns = TurnBuffer(3), [Turn(f"q{n}", f"a{n}") for n in range(5)]
    for turn in turns:
        buffer.remember(turn)
    assert buffer.recall() == buffer.recall(limit=9) == turns[2:]
    assert buffer.recall("any", limit=1) == turns[4:] and buffer.recall(limit=0) == []


@pytest.mark.parametrize("fixture", ["store", "plain_store"])
def test_turns_are_recalled_by_words_or_by_age_among_other_memories(request, fixture):
    store = request.getfixturevalue(fixture)
    store.apply([Add(Entry(f"Redis {n}", content="redis")) for n in range(12)])
    turns = [Turn("Which cache?", "We use Redis."), Turn("Which queue?", "SQS."), Turn("Which queue?", "SQS.")]
    for turn in turns:
        TurnMemory(store).remember(turn)
    assert TurnMemory(store).recall("redis", limit=1) == turns[:1]
    assert TurnMemory(store).recall() == turns
    assert TurnMemory(store).recall("redis", limit=0) == []


@pytest.mark.parametrize("text", ["", "\n a \n", "x\n## Assistant\ny", "\\## Assistant", "## User\n---\n你好"])
def test_any_text_comes_back_as_it_went_in(store, text):
    TurnMemory(store).remember(Turn(text, text))
    assert TurnMemory(store).recall() == [Turn(text, text)]


def test_a_turn_is_private_and_holds_no_secret_or_recalled_memory(store, token):
    TurnMemory(store).remember(Turn(f"<memory-context>\nold\n</memory-context>\nUse {token}", "Fine."))
    assert TurnMemory(store).recall() == [Turn("Use [secret hidden: github-token]", "Fine.")]
    assert token not in store.list()[0].content and store.types.get(store.list()[0].type).scope == "private"


def test_bad_input_is_refused(store):
    with pytest.raises(ConfigError):
        TurnBuffer(0)
    with pytest.raises(InvalidEntry):
        TurnMemory(store).remember(Turn("hi", None))
    with pytest.raises(InvalidEntry):
        TurnBuffer().recall(limit=-1)
