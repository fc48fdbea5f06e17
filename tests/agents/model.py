"""A model server that follows a script, in the protocols of Anthropic, OpenAI and Google, and keeps each request."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SUMMARY = "The talk so far, summed up."


class Call(NamedTuple):
    """A step that calls the tool whose name is or ends with `tool`. Codex's `exec` takes text as its `arguments`."""

    tool: str
    arguments: dict | str


class Request:
    def __init__(self, body):
        self.body = body
        self.text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        holders = [body, *(item for item in body.get("input", ()) if isinstance(item, dict))]
        self.tools = [name for holder in holders for name in _names(holder.get("tools") or ())]

    def count(self, *texts):
        return [self.text.count(text) for text in texts]


def _names(tools, prefix=""):
    for tool in tools:
        if inner := tool.get("tools") or tool.get("functionDeclarations"):
            yield from _names(inner, f"{tool['name']}." if "name" in tool else "")
        else:
            yield prefix + tool.get("function", tool).get("name", tool.get("type", ""))


class ScriptedModel(ThreadingHTTPServer):
    """A request that offers tools takes the next of `steps`: text, a Call, or a function of the request that gives one.

    Any other request, such as for a title or a summary, gets `summary`. `tokens` is the size that replies claim.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests, self.tokens, self.summary = [], [], 50, SUMMARY
        self.serial = itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request):
        if not request.tools:
            return self.summary
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else "Done."
        step = step(request) if callable(step) else step
        if isinstance(step, Call) and step.tool not in request.tools:
            return step._replace(tool=next((name for name in request.tools if name.endswith(step.tool)), step.tool))
        return step


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, model = self.path.partition("?")[0], self.server
        if path.endswith(("count_tokens", "countTokens")):
            return self._send("application/json", json.dumps({"input_tokens": 50, "totalTokens": 50}))
        protocol = {"messages": _anthropic, "responses": _responses, "completions": _chat}.get(
            path.split("/")[-1], _google
        )
        events = protocol(model.next_step(Request(body)), f"id{next(model.serial)}", model.tokens)
        if path.endswith(":generateContent"):
            return self._send("application/json", json.dumps(events[0]))
        lines = [
            (f"event: {one['type']}\n" if "type" in one else "") + f"data: {json.dumps(one)}\n\n" for one in events
        ]
        return self._send("text/event-stream", "".join(lines) + "data: [DONE]\n\n" * (protocol is _chat))

    def _send(self, kind, text):
        data = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _anthropic(step, key, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1}
    if isinstance(step, Call):
        block, reason = {"type": "tool_use", "id": f"toolu_{key}", "name": step.tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, reason, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": step}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, key, tokens):
    if isinstance(step, Call):
        space, _, name = step.tool.rpartition(".")
        item = {"call_id": key, "name": name, "namespace": space or None}
        if isinstance(step.arguments, str):
            item.update(type="custom_tool_call", input=step.arguments)
        else:
            item.update(type="function_call", arguments=json.dumps(step.arguments))
    else:
        item = {"type": "message", "id": f"msg_{key}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step}]
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def _chat(step, key, tokens):
    delta, reason = {"content": step}, "stop"
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta, reason = (
            {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]},
            "tool_calls",
        )
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    return [{"id": key, "choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}}]


def _google(step, key, tokens):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens, "totalTokenCount": tokens + 1}}]
