"""A small chat agent with a long-term memory.

python examples/chat_agent.py                  two scripted conversations in a temporary folder
python examples/chat_agent.py --model ID       your own conversation with a real model, through the "openai" extra
                                               (OPENAI_API_KEY, and OPENAI_BASE_URL for a compatible server)
"""

import argparse
import json
import sys
import tempfile

from flyto_memory import Conversation, FileStore, StreamScrubber, Turn

MOST_TOOL_ROUNDS = 8


def chat(store, complete, prompts):
    """One conversation. `complete(messages, tools)` returns the next message, in the Chat Completions format."""
    with Conversation(store) as memory:
        messages = [{"role": "system", "content": f"You are a brief assistant.\n\n{memory.system_block()}"}]
        for prompt in prompts:
            messages.append({"role": "user", "content": f"{memory.context(prompt)}\n\n{prompt}".strip()})
            for _ in range(MOST_TOOL_ROUNDS):
                reply = complete(messages, memory.tools.openai())
                messages.append(reply)
                if not reply.get("tool_calls"):
                    break
                for call in reply["tool_calls"]:
                    result = memory.tools.call(call["function"]["name"], call["function"]["arguments"])
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": result.text})
                    print(f"  [{call['function']['name']}] {result.text.splitlines()[0][:100]}")
            scrubber = StreamScrubber()
            answer = scrubber.feed(reply.get("content") or "") + scrubber.flush()
            print(f"agent> {answer}")
            memory.record(Turn(prompt, answer))


def scripted(messages, tools):
    """Stands in for a model: it saves what it is told to remember, and otherwise knows only what is recalled."""
    last = messages[-1]["content"]
    if messages[-1]["role"] == "tool":
        return {"role": "assistant", "content": "Noted."}
    if last.startswith("Remember: "):
        fact = last.removeprefix("Remember: ")
        arguments = {"name": "Staging deploys", "description": "Which day staging is deployed", "content": fact}
        function = {"name": "memory_save", "arguments": json.dumps(arguments)}
        return {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    recalled = last.partition("\n</memory>")[0].rpartition("\n")[2] if "</memory>" in last else ""
    return {"role": "assistant", "content": f"From my notes: {recalled}" if recalled else "I do not know."}


def echoed(*prompts):
    for prompt in prompts:
        print(f"you> {prompt}")
        yield prompt


def typed():
    try:
        while prompt := input("you> ").strip():
            yield prompt
    except (EOFError, KeyboardInterrupt):
        print()


def chat_for_real(store, model):
    try:
        import openai
    except ImportError:
        sys.exit('--model needs the "openai" extra: pip install ".[openai]"')

    def complete(messages, tools):
        response = client.chat.completions.create(model=model, messages=messages, tools=tools)
        return response.choices[0].message.model_dump(exclude_none=True)

    try:
        client = openai.OpenAI()
        chat(store, complete, typed())
    except openai.OpenAIError as error:
        sys.exit(f"the model could not be used: {error}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a real model's id")
    parser.add_argument("--dir", help="keep the memories in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, FileStore(arguments.dir or scratch) as store:
        if arguments.model:
            chat_for_real(store, arguments.model)
        else:
            question = "Which day do we deploy staging?"
            chat(store, scripted, echoed(question, "Remember: we deploy staging on Tuesdays."))
            print("--- a new conversation ---")
            chat(store, scripted, echoed(question))


if __name__ == "__main__":
    main()
