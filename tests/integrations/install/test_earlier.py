import asyncio
import contextlib
from pathlib import Path

import pytest
from mcp import Client, types

from flyto_memory.integrations.mcp_server import build_server
from flyto_memory.workspace.workspace import Workspace
from tests.integrations.install.test_installer import flyto, project, write  # noqa: F401

RELEASED = """\
[mcp_servers.flyto-memory]
command = "flyto-memory"
args = ["mcp"]
env_vars = ["FLYTO_HOME", "FLYTO_MEMORY_DIR", "SSH_AUTH_SOCK"]
"""


def is_save_destructive(name="codex-mcp-client", cwd="."):
    async def ask(server):
        async with Client(server, client_info=types.Implementation(name=name, version="1")) as client:
            return {tool.name: tool.annotations.destructive_hint for tool in (await client.list_tools()).tools}

    with contextlib.closing(Workspace(None, cwd)) as workspace:
        return asyncio.run(ask(build_server(workspace.store, workspace=workspace)))["memory_save"]


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("later_for_user", [False, True])
def test_codex_alone_keeps_the_hints_of_the_first_release_until_the_next_install(user, later_for_user, home):
    write((home if user else Path()) / ".codex/config.toml", RELEASED)
    Path("deep").mkdir()
    assert not is_save_destructive() and not is_save_destructive(cwd="deep")
    assert is_save_destructive("claude-code")
    flyto("install", "codex", "--no-approve", user=later_for_user)
    assert is_save_destructive()


@pytest.mark.parametrize(
    "text", ["", "[broken", RELEASED.rpartition("env_vars")[0], RELEASED.replace('"SSH', '"FLYTO_MEMORY_OFF", "SSH')]
)
def test_codex_gets_the_true_hints_from_an_entry_that_the_first_release_did_not_write(text):
    write(".codex/config.toml", text)
    assert is_save_destructive()
