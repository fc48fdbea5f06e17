"""Memory in a LangGraph graph. Run it with a folder: python with_langgraph.py FOLDER

The graph's own items go through `LangGraphStore`, and the conversation's state rides in the graph's checkpoint.
"""

import sys

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from flyto_memory import Conversation, FileStore
from flyto_memory.integrations.langgraph import LangGraphStore


class State(MessagesState):
    memory: dict


def build(store, model):
    def answer(state: State, runtime: Runtime):
        last = state["messages"][-1]
        with Conversation(store, state=state.get("memory")) as memory:
            new = []
            if last.type == "human":
                # With the same id it replaces the message, so the memories stay in the history.
                new = [HumanMessage(f"{memory.context(last.content)}\n\n{last.content}".strip(), id=last.id)]
            history = [*state["messages"][:-1], *(new or [last])]
            reply = model.invoke([SystemMessage(memory.system_block()), *history], tools=memory.tools.openai())
            results = [
                ToolMessage(memory.tools.call(call["name"], call["args"]).text, tool_call_id=call["id"])
                for call in reply.tool_calls
            ]
            for call in reply.tool_calls:
                runtime.store.put(("tools",), call["name"], {"last_call": call["id"]}, index=False)
            return {"messages": [*new, reply, *results], "memory": memory.state()}

    graph = StateGraph(State).add_node(answer).add_edge(START, "answer")
    graph.add_conditional_edges("answer", lambda state: "answer" if state["messages"][-1].type == "tool" else END)
    return graph.compile(checkpointer=InMemorySaver(), store=LangGraphStore(store))


if __name__ == "__main__":
    fact = {"name": "Deploy day", "description": "When releases go out", "content": "Releases go out on Tuesdays."}
    saving = AIMessage("", tool_calls=[{"name": "memory_save", "args": fact, "id": "call-1"}])
    scripted = GenericFakeChatModel(messages=iter([saving, "Noted.", "On Tuesdays."]))  # your chat model goes here
    with FileStore(sys.argv[1]) as store:
        graph = build(store, scripted)
        for chat, prompt in enumerate(["Remember that we release on Tuesdays.", "When do releases go out?"]):
            done = graph.invoke({"messages": [prompt]}, {"configurable": {"thread_id": str(chat)}})
        print(*(message.content for message in done["messages"]), sep="\n")
