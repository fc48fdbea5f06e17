from dataclasses import replace

from flyto_memory import Add, Conversation, Entry
from flyto_memory.agent.system_block import render_system_block


def test_it_holds_the_guide_the_types_the_pinned_memories_and_the_index(store, queue):
    store.apply([Add(queue), Add(Entry("Tone", content="Be terse.", pinned=True))])
    block = Conversation(store).system_block()
    for part in ("memory_save", "### feedback", "\nBe terse.\n", "[Queue order](queue-order.md)"):
        assert part in block
    assert "Refunds go first." not in block


def test_it_is_frozen_for_the_conversation(store, queue):
    memory = Conversation(store)
    before = memory.system_block(), memory.tools.anthropic()
    store.save(replace(queue, pinned=True))
    memory.before_compaction()
    assert (memory.system_block(), memory.tools.anthropic()) == before
    assert "Refunds go first." in Conversation(store).system_block()


def test_a_pinned_memory_is_not_repeated_in_context_even_after_compaction(store, queue):
    store.save(replace(queue, pinned=True))
    memory = Conversation(store)
    memory.system_block()
    memory.before_compaction()
    assert memory.context("queue order") == ""
    assert Conversation(store).context("queue order")


def test_the_model_s_id_picks_the_format_of_the_types(store):
    assert "<name>feedback</name>" in Conversation(store, model="claude-x").system_block()


def test_a_read_only_block_names_no_writing_tool(store):
    assert "memory_save" not in Conversation(store, read_only=True).system_block()


def test_the_index_can_be_left_out_or_given(store, queue):
    store.save(queue)
    assert "Queue order" not in render_system_block(store, memory_md="")
    assert "<memory-index>\n- Team rule\n</memory-index>" in render_system_block(store, memory_md="- Team rule")


def test_every_budget_is_kept_and_only_whole_memories_count_as_shown(store):
    entries = [
        Entry(f"규칙 {n}", description="설명 " * 20, content="본문 " * 15 * (40 - n), pinned=n > 27) for n in range(40)
    ]
    store.apply(map(Add, entries))
    for budget in range(0, 16_000, 397):
        shown = set()
        block = render_system_block(store, shown=shown, budget=budget)
        assert len(block.encode()) <= budget
        assert block.count("<memory-index>") == block.count("</memory-index>")
        assert len(shown) == block.count("</memory>") - block.count("<memory-cut/>")
    assert shown and "more lines are cut" in render_system_block(store, budget=6000)


def test_a_cut_index_still_lists_what_was_saved_last(store, folder, queue):
    store.save(queue)
    index = folder / "MEMORY.md"
    index.write_text("".join(f"- Rule {n} of many, kept by hand\n" for n in range(150)) + index.read_text("utf-8"))
    block = render_system_block(store, budget=5000)
    assert len(block.encode()) <= 5000 and "Rule 0 " in block and "Rule 149 " not in block
    assert "The newest of them:\n- [Queue order](queue-order.md)" in block


def test_a_memory_pinned_by_hand_is_in_the_next_block(store, folder, queue):
    store.save(queue)
    for number, memory_md in enumerate([None, ""]):
        (folder / f"{number}.md").write_text(f"---\nname: Rule {number}\npinned: true\n---\nBy hand {number}.\n")
        assert f"\nBy hand {number}.\n" in render_system_block(store, memory_md=memory_md)
