"""Lets a model choose the memories, and shows the store falling back to its scorer when the model fails.

The model here is scripted, so this runs anywhere. Any function of (system, user) can take its place, as can
CommandModel, OpenAIModel or AnthropicModel.
"""

from flyto_memory import AIMemorySelector, Entry, InMemoryStore, TextScorer, with_observer, with_scorer, with_selector
from flyto_memory.testing import ScriptedModel

model = ScriptedModel('{"selected_memories": ["queue-order.md"]}', ConnectionError("the model is down"))


def show_warnings(event):
    if event.level == "warning":
        print(f"  warning: {event.name} ({event.data['reason']})")


options = with_selector(AIMemorySelector(model, timeout=10)), with_scorer(TextScorer()), with_observer(show_warnings)
with InMemoryStore(*options) as store:
    store.save(Entry("Queue order", description="Refunds drain before invoices"))
    store.save(Entry("Staging", description="The staging database listens on port 5433"))

    for prompt in ("why does money go back to customers so quickly?", "staging database port"):
        print(prompt)
        for match in store.find_relevant(prompt, recent_tools=["Bash"]):
            print(f"  {match.entry.name}")
