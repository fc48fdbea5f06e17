"""The uses of a library that its own tests here cannot make on its oldest version."""

import json
import signal
import subprocess
import sys
import time

import anthropic
import httpx

from flyto_memory.integrations.anthropic_tool import MemoryTool


def test_anthropic_s_runner_drives_the_memory_tool_and_shows_the_model_its_errors(store):
    calls = [
        {"command": "create", "path": "/memories/queue.md", "file_text": "Refunds first."},
        {"command": "view", "path": "/memories/queue.md"},
        {"command": "view", "path": "/elsewhere"},
    ]
    asked = []

    def model(request):
        asked.append(json.loads(request.content))
        uses = [{"type": "tool_use", "id": f"t{n}", "name": "memory", "input": call} for n, call in enumerate(calls)]
        content, ending = (uses, "tool_use") if len(asked) == 1 else ([{"type": "text", "text": "ok"}], "end_turn")
        return httpx.Response(200, json={"role": "assistant", "content": content, "stop_reason": ending})

    client = anthropic.Anthropic(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(model)))
    client.beta.messages.tool_runner(
        model="small", max_tokens=9, tools=[MemoryTool(store)], messages=[{"role": "user", "content": "hi"}]
    ).until_done()
    created, viewed, refused = asked[1]["messages"][-1]["content"]
    assert asked[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert not created.get("is_error") and "Refunds first." in viewed["content"]
    assert refused["is_error"] and "/memories" in refused["content"]


def test_watch_lists_a_hand_written_memory(folder):
    command = [sys.executable, "-m", "flyto_memory", "--dir", folder, "watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
        try:
            assert "watching" in watch.stdout.readline()
            (folder / "lunch.md").write_text("The canteen opens at one.")
            index, give_up = folder / "MEMORY.md", time.monotonic() + 50
            while not (index.exists() and "lunch.md" in index.read_text()):
                assert watch.poll() is None and time.monotonic() < give_up
                time.sleep(0.05)
        finally:
            watch.send_signal(signal.SIGTERM)
        assert "Traceback" not in watch.stdout.read()
