import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from runpy import run_path

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "chat_agent.py")


def run_example(*arguments, **options):
    done = subprocess.run([sys.executable, EXAMPLE, *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_scripted_agent_knows_in_a_new_conversation_what_it_was_told():
    first, _, second = run_example().partition("a new conversation")
    assert "I do not know." in first and "From my notes: we deploy staging on Tuesdays." in second


def test_the_flag_talks_to_a_chat_completions_server(store, folder):
    scripted = run_path(EXAMPLE)["scripted"]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            message = scripted(request["messages"], request["tools"])
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        env = {**os.environ, "OPENAI_API_KEY": "none", "OPENAI_BASE_URL": url, "no_proxy": "127.0.0.1"}
        try:
            output = run_example("--model", "m", "--dir", str(folder), input="Remember: on Fridays.\n", env=env)
        finally:
            server.shutdown()
    assert "agent> Noted." in output and store.get("Staging deploys").content == "on Fridays."
