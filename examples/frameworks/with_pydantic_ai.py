"""Memory for a pydantic-ai agent. Run it with a folder: python with_pydantic_ai.py FOLDER"""

import asyncio
import sys

from pydantic_ai import Agent, ModelResponse, TextPart, Tool, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from flyto_memory import Conversation, FileStore, Turn


def as_tool(memory, schema):
    async def call(**arguments):
        return (await memory.tools.acall(schema["name"], arguments)).text

    return Tool.from_schema(call, schema["name"], schema["description"], schema["parameters"])


async def chat(store, model, prompt):
    async with Conversation(store) as memory:
        tools = [as_tool(memory, tool["function"]) for tool in memory.tools.openai()]
        # Nothing is traced unless you instrument the agent.
        agent = Agent(model, instructions=await memory.asystem_block(), tools=tools)
        result = await agent.run(f"{await memory.acontext(prompt)}\n\n{prompt}".strip())
        memory.record(Turn(prompt, result.output))
        return result


if __name__ == "__main__":
    fact = {"name": "Deploy day", "description": "When releases go out", "content": "Releases go out on Tuesdays."}
    parts = iter([ToolCallPart("memory_save", fact), TextPart("Noted."), TextPart("On Tuesdays.")])
    scripted = FunctionModel(lambda messages, info: ModelResponse([next(parts)]))  # your model's name goes here
    with FileStore(sys.argv[1]) as store:
        for prompt in ("Remember that we release on Tuesdays.", "When do releases go out?"):
            result = asyncio.run(chat(store, scripted, prompt))
    print(result.all_messages()[0].parts[0].content, result.output, sep="\n")
