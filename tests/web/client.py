"""Asks the page in this process, with no server or browser."""

import asyncio
import re
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from flyto_memory.web.app import build_app

HOST, TOKEN = "127.0.0.1:8400", "the-token"


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str


class Client:
    def __init__(self, projects):
        self.app, self.base = build_app(projects, TOKEN, 8400), f"/{TOKEN}/p/{projects.home.id}/"

    def send(self, method, address, body=b"", **headers):
        path, _, query = (address if address.startswith("/") else self.base + address).partition("?")
        pairs = [(key.encode(), value.encode()) for key, value in {"host": HOST, **headers}.items() if value]
        scope = {"type": "http", "method": method, "scheme": "http", "headers": pairs}
        sent = []

        async def receive():
            return {"type": "http.request", "body": body}

        async def send(message):
            sent.append(message)

        asyncio.run(self.app({**scope, "path": unquote(path), "query_string": query.encode()}, receive, send))
        headers = {key.decode(): value.decode() for key, value in sent[0]["headers"]}
        return Reply(sent[0]["status"], headers, b"".join(message["body"] for message in sent[1:]).decode())

    def get(self, address, **headers):
        return self.send("GET", address, **headers)

    def post(self, address, *, origin=f"http://{HOST}", **fields):
        reply = self.send("POST", address, urlencode(fields, doseq=True).encode(), origin=origin)
        return self.get(reply.headers["location"]) if reply.status == 303 else reply


def item(entry, layer="project"):
    return f"{layer}:{entry.revision}:{entry.path}"


def names(reply):
    return [re.sub("<.*?>", "", name) for name in re.findall(r'<a class="name cut".*?>(.*?)</a>', reply.text)]
