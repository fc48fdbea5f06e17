import asyncio
import os
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from flyto_memory import ConfigError, Conversation, Entry, InMemoryStore, with_read_only
from flyto_memory.integrations.mcp_server import build_server


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_drives_the_command_over_stdio(store, folder, mode):
    arguments = ["-m", "flyto_memory", "--dir", str(folder), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def drive():
        async with Client(stdio_client(server), mode=mode) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(f"memory_{tool}", arguments)
                return result.is_error, result.content[0].text

            listed = (await client.list_tools()).tools
            ours = [(tool["name"], tool["input_schema"]) for tool in Conversation(store).tools.anthropic()]
            assert [(tool.name, tool.input_schema) for tool in listed] == ours
            assert [tool.annotations.read_only_hint for tool in listed] == [True, True, False, False, False]
            assert [tool.annotations.destructive_hint for tool in listed] == [False, False, True, True, True]
            assert 0 < len(client.instructions.encode()) < 2000

            assert not (await call("save", name="库存", description="Stock sync", content="Retry twice."))[0]
            assert not (await call("edit", name="库存", old_string="twice", new_string="once"))[0]
            assert store.get("库存").content == "Retry once."
            store.save(Entry("By hand", content="Written while the server runs."))
            assert "By hand" in (await call("search", query="server runs"))[1]
            assert "Retry once." in (await call("read", name="库存"))[1]
            failed, text = await call("read", title="x")
            assert failed and "name is missing" in text
            assert not (await call("archive", name="库存"))[0]

            (resource,) = (await client.list_resources()).resources
            index = (await client.read_resource(resource.uri)).contents[0].text
            assert "By hand" in index and "库存" not in index

    asyncio.run(asyncio.wait_for(drive(), 120))


def test_a_read_only_server_offers_and_runs_no_write(store):
    async def drive():
        async with Client(build_server(store, read_only=True)) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["memory_search", "memory_read"]
            assert (await client.call_tool("memory_save", {"name": "A", "description": "", "content": "x"})).is_error
            assert (await client.list_resource_templates()).resource_templates == []
            with pytest.raises(MCPError, match="the only resource"):
                await client.read_resource("memory://other")

    asyncio.run(drive())
    assert store.list() == []


def test_a_missing_extra_names_the_install_command(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ConfigError, match=r"pip install.*\[mcp\]"):
        build_server(store)


def test_a_read_only_store_is_served_without_the_writing_tools():
    async def names():
        async with Client(build_server(InMemoryStore(with_read_only()))) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert asyncio.run(names()) == ["memory_search", "memory_read"]


def test_the_index_resource_masks_a_secret_that_an_invisible_character_splits(store, folder):
    store.save(Entry("A", content="A"))
    (folder / "MEMORY.md").write_text("Use ghp_a1B2\u200b" + "a1B2c3D4e5F6" * 3, "utf-8")

    async def read():
        async with Client(build_server(store)) as client:
            return (await client.read_resource("memory://index")).contents[0].text

    assert asyncio.run(read()).startswith("Use [secret hidden: github-token]\n")


def test_an_sdk_that_is_too_old_is_not_called_missing(store, monkeypatch):
    monkeypatch.delattr("mcp.MCPError")
    monkeypatch.setattr("importlib.metadata.version", lambda name: "1.26.0")
    with pytest.raises(ConfigError, match=r"needs mcp 2, and 1\.26\.0 is installed"):
        build_server(store)
