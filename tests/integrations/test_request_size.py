import json

from flyto_memory import Conversation, Entry, FileStore
from flyto_memory.agent.system_block import tool_guide
from tests.integrations.hooks.test_hook import answer

BUDGET = 5500
# Claude Code's words around ours, and its tools for MCP resources. `make test-agents` measures the whole.
FRAMING = 700


def test_three_memories_add_at_most_5500_characters_to_a_claude_code_request():
    with FileStore.for_project() as store:
        store.save(
            Entry("Queue order", description="The order in which the job queue drains", content="Refunds first.")
        )
        store.save(Entry("Deploys", description="Shipping a release to staging", content="Run make ship."))
        store.save(Entry("Indentation", description="Whitespace", content="Indent with four spaces.", pinned=True))
        tools = [
            {**tool, "name": f"mcp__flyto-memory__{tool['name']}"} for tool in Conversation(store).tools.anthropic()
        ]
    block = answer("claude-code", "SessionStart", source="startup")
    assert "four spaces" in block and "Shipping" in block and "memory_save" not in block
    assert len(json.dumps([tools, tool_guide(), block], separators=(",", ":"), ensure_ascii=False)) + FRAMING <= BUDGET


def test_the_guides_first_line_says_what_the_tools_do():
    assert "search, read, save" in tool_guide().splitlines()[0]
    assert "save" not in tool_guide(read_only=True)
