import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from flyto_memory import AnthropicModel, CommandModel, ConfigError, FlytoMemoryError, OpenAIModel
from flyto_memory.config.file import parse_config
from flyto_memory.workspace.models import build_model

PROMPT = "Refunds drain before invoices because the bank closes at noon."
posix = pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
hosted = pytest.mark.parametrize("kind", [OpenAIModel, AnthropicModel])


def python(code):
    return [sys.executable, "-S", "-c", code]


def reply(text, *, cut=False):
    """One body that reads as a reply in both protocols."""
    return {
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "length" if cut else "stop"}],
        "content": [{"type": "thinking", "thinking": "hm", "signature": ""}, {"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut else "end_turn",
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(
            (self.path, self.headers, json.loads(self.rfile.read(int(self.headers["content-length"]))))
        )
        if server.body == "hang":
            server.done.wait(60)
            return
        self.send_response(server.status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        while server.body == "drip" and not server.done.wait(0.02):
            try:
                self.wfile.write(b" ")
            except OSError:
                return
        self.wfile.write(server.body if isinstance(server.body, bytes) else json.dumps(server.body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.done = [], 200, reply("ok"), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def is_gone(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            os.kill(pid, 0)
            with open(f"/proc/{pid}/stat") as file:
                if file.read().rpartition(") ")[2].startswith("Z"):
                    return True
        except ProcessLookupError:
            return True
        except FileNotFoundError:
            pass
        time.sleep(0.02)
    return False


def test_a_command_reads_the_prompt_and_is_told_that_it_is_inside_us():
    code = "import os,sys; sys.stdout.buffer.write(os.environ['FLYTO_MEMORY_INNER'].encode() + sys.stdin.buffer.read())"
    assert CommandModel(python(code))("Be brief.", "库存?") == "1Be brief.\n\n库存?"
    assert "FLYTO_MEMORY_INNER" not in os.environ


@posix
def test_text_is_run_by_the_shell_and_the_prompt_is_not():
    assert CommandModel("cat | tr a-z A-Z")("", "$(echo hi)") == "$(ECHO HI)"


def test_a_command_need_not_read_a_large_prompt():
    assert CommandModel(python("print('ok')"))("", "x" * 2_000_000) == "ok"


@posix
def test_a_time_out_kills_what_the_command_started(tmp_path):
    with pytest.raises(FlytoMemoryError, match="timed out after 2 s"):
        CommandModel(f"sleep 300 & echo $! > {tmp_path}/pid; wait", timeout=2)("", "hi")
    assert is_gone(int((tmp_path / "pid").read_text()))


@posix
def test_a_command_does_not_outlive_a_program_that_stopped_waiting(tmp_path):
    pid = tmp_path / "pid"
    program = f"""
import os, threading, time
from flyto_memory import CommandModel
model = CommandModel("sleep 1; echo $$ > {pid}.new; mv {pid}.new {pid}; sleep 300")
threading.Thread(target=model, args=["", "hi"], daemon=True).start()
while not os.path.exists("{pid}"):
    time.sleep(0.02)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    assert is_gone(int(pid.read_text()))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (python("raise SystemExit('please log in')"), r"exited with 1 \(please log in\)"),
        (python("import sys; sys.exit('bad input: ' + sys.stdin.read())"), "exited with 1; try"),
        (python("pass"), "empty"),
        (python("while True: print('y' * 100000)"), "16 MiB"),
        (["./no-such-model"], "cannot start"),
    ],
)
def test_a_failing_command_is_explained_without_the_prompt(command, message):
    with pytest.raises(FlytoMemoryError, match=message) as caught:
        CommandModel(command)("", PROMPT)
    assert "Refunds" not in str(caught.value)


def test_openai_gets_both_messages_and_the_key_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key\n")
    assert OpenAIModel("small", base_url=server.url + "/v1")("Be brief.", PROMPT) == "ok"
    ((path, headers, body),) = server.requests
    assert (path, headers["authorization"], body["model"]) == ("/v1/chat/completions", "Bearer test-key", "small")
    assert body["messages"] == [{"role": "system", "content": "Be brief."}, {"role": "user", "content": PROMPT}]


def test_anthropic_gets_the_system_prompt_apart_and_thinking_is_left_out(server):
    assert AnthropicModel("small", base_url=server.url, api_key="test-key", max_tokens=99)("Be brief.", PROMPT) == "ok"
    ((path, headers, body),) = server.requests
    assert path == "/v1/messages"
    assert "test-key" in (headers["x-api-key"] or headers["authorization"])
    assert (body["system"], body["max_tokens"], body["messages"][0]["content"]) == ("Be brief.", 99, PROMPT)


@hosted
@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, {"error": {"message": "wrong key test-key"}}, r"HTTP 401 \(wrong key …\); check the API key"),
        (400, {"error": {"message": f"cannot read {PROMPT}"}}, "HTTP 400; "),
        (500, b"", "HTTP 500"),
        (200, b"<html>", "check the base URL"),
        (200, {}, "check the base URL"),
        (200, reply(""), "empty"),
        (200, reply('{"half', cut=True), "cut off"),
    ],
)
def test_a_failing_server_is_asked_once_and_explained(server, kind, status, body, message):
    server.status, server.body = status, body
    with pytest.raises(FlytoMemoryError, match=message):
        kind("small", base_url=server.url, api_key="test-key")("", PROMPT)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("kind", "ending", "message"),
    [
        (AnthropicModel, "refusal", "refused"),
        (AnthropicModel, "model_context_window_exceeded", "context window"),
        (AnthropicModel, "pause_turn", "paused"),
        (OpenAIModel, "content_filter", "filtered"),
    ],
)
def test_a_reply_that_did_not_finish_is_an_error_whatever_its_text(server, kind, ending, message):
    server.body = {**reply("[]"), "stop_reason": ending}
    server.body["choices"][0]["finish_reason"] = ending
    with pytest.raises(FlytoMemoryError, match=message):
        kind("small", base_url=server.url)("", PROMPT)


def test_openai_s_refusal_field_is_an_error(server):
    server.body = reply("[]")
    server.body["choices"][0]["message"]["refusal"] = "I cannot help with that."
    with pytest.raises(FlytoMemoryError, match="refused"):
        OpenAIModel("small", base_url=server.url)("", PROMPT)


@pytest.mark.parametrize(
    ("in_environment", "given", "sent"),
    [
        ("", None, "a-token"),
        ("a-key", None, "a-key"),
        ("a-key", "given", "given"),
    ],
)
def test_anthropic_s_token_is_sent_only_when_there_is_no_key(server, monkeypatch, in_environment, given, sent):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token\n")
    monkeypatch.setenv("ANTHROPIC_API_KEY", in_environment)
    assert AnthropicModel("small", base_url=server.url, api_key=given)("", PROMPT) == "ok"
    ((_, headers, _),) = server.requests
    assert [headers[name].removeprefix("Bearer ") for name in ("x-api-key", "authorization") if name in headers] == [
        sent
    ]


def test_anthropic_s_token_is_enough_and_no_error_shows_it(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    server.status, server.body = 401, {"error": {"message": "a-token has expired"}}
    with pytest.raises(FlytoMemoryError, match=r"\(… has expired\)"):
        AnthropicModel("small", base_url=server.url)("", PROMPT)
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(ConfigError, match="extra"):
        AnthropicModel("small")("", PROMPT)


@hosted
@pytest.mark.parametrize("body", ["hang", "drip"])
def test_the_time_out_covers_the_whole_call(server, kind, body):
    server.body = body
    with pytest.raises(FlytoMemoryError, match="timed out"):
        kind("small", base_url=server.url, timeout=0.3)("", PROMPT)


@hosted
def test_a_server_that_is_down_is_explained(kind, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(FlytoMemoryError, match="cannot reach"):
            kind("small", base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")("", PROMPT)


@pytest.mark.parametrize(("kind", "sdk"), [(OpenAIModel, "openai"), (AnthropicModel, "anthropic")])
def test_a_missing_key_or_extra_is_named(kind, sdk, monkeypatch):
    monkeypatch.setitem(sys.modules, sdk, None)
    with pytest.raises(ConfigError, match=f"{sdk.upper()}_API_KEY"):
        kind("small")("", PROMPT)
    with pytest.raises(ConfigError, match=f'"{sdk}" extra'):
        kind("small", api_key="test-key")("", PROMPT)


@pytest.mark.parametrize("text", ["", "[model]\ntimeout = 5", "[model]\ncommand = 'cat'\nprovider = 'none'"])
def test_there_is_no_model_unless_one_is_configured(text):
    assert build_model(parse_config(text)) is None


@posix
def test_a_command_on_the_command_line_beats_the_configured_one():
    config = parse_config("[model]\ncommand = ['echo', 'configured']")
    assert build_model(config)("", "hi") == "configured"
    assert build_model(config, command="echo given")("", "hi") == "given"


@pytest.mark.parametrize("provider", ["OpenAI", "anthropic"])
def test_the_configured_variable_holds_the_key_and_no_other_stands_in(server, monkeypatch, provider):
    config = parse_config(f"[model]\nprovider='{provider}'\nname='small'\nbase_url='{server.url}'\napi_key_env='MINE'")
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "other-key")
    monkeypatch.delenv("MINE", raising=False)
    keyless = build_model(config)
    with pytest.raises(ConfigError, match="api_key_env"):
        keyless("", "hi")
    monkeypatch.setenv("MINE", "my-key")
    assert build_model(config)("", "hi") == "ok"
    ((_, headers, _),) = server.requests
    assert "my-key" in str(headers)
    assert "other-key" not in str(headers)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = 'small'", "model.provider"),
        ("provider = 'openai'", "model.name"),
        ("provider = 'command'", "model.command"),
        ("command = ' '", "empty"),
        ("api_key = 'x'", "did you mean api_key_env"),
        ("api_key_env = 'sk-abc'", "not the key itself"),
        ("timeout = 0", "above 0"),
        ("provider = 'openai'\nname = 'small'\nbase_url = 'somewhere/v1'", "http://"),
    ],
)
def test_a_wrong_table_says_what_to_fix(text, message):
    with pytest.raises(ConfigError, match=message):
        build_model(parse_config("[model]\n" + text))


def test_building_a_model_imports_nothing_heavy():
    program = """
import sys
from flyto_memory.config.file import parse_config
from flyto_memory.workspace.models import build_model
before = set(sys.modules)
for table in ("provider='openai'", "provider='anthropic'", "command='cat'"):
    assert build_model(parse_config("[model]\\nname='small'\\n" + table))
print(sorted({"openai", "anthropic", "subprocess", "tempfile", "logging"} & (set(sys.modules) - before)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
