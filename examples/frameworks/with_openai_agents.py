"""Memory for an agent of the OpenAI Agents SDK. Run it with a folder: python with_openai_agents.py FOLDER"""

import asyncio
import sys

from agents import Agent, FunctionTool, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

from flyto_memory import Conversation, FileStore, Turn


def as_tool(memory, schema):
    async def call(context, arguments):
        return (await memory.tools.acall(schema["name"], arguments)).text

    # Strict mode would make every optional argument required.
    return FunctionTool(schema["name"], schema["description"], schema["parameters"], call, strict_json_schema=False)


async def chat(store, model, prompt):
    async with Conversation(store) as memory:
        tools = [as_tool(memory, tool["function"]) for tool in memory.tools.openai()]
        agent = Agent("Assistant", instructions=await memory.asystem_block(), tools=tools, model=model)
        message = f"{await memory.acontext(prompt)}\n\n{prompt}".strip()
        # A trace would carry the memories to OpenAI's dashboard.
        result = await Runner.run(agent, message, run_config=RunConfig(tracing_disabled=True))
        memory.record(Turn(prompt, result.final_output))
        return result.final_output


if __name__ == "__main__":
    fact = {"name": "Deploy day", "description": "When releases go out", "content": "Releases go out on Tuesdays."}
    steps = [function_call("memory_save", fact, call_id="call-1"), *map(assistant_message, ["Noted.", "On Tuesdays."])]
    scripted = ScriptedModel([step] for step in steps)  # your model's name goes here
    with FileStore(sys.argv[1]) as store:
        for prompt in ("Remember that we release on Tuesdays.", "When do releases go out?"):
            answer = asyncio.run(chat(store, scripted, prompt))
    print(scripted.last_call.input[0]["content"], answer, sep="\n")
