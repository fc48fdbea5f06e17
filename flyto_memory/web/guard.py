"""Lets a request through only if it comes from our own page, and tells the browser to run nothing else."""

from __future__ import annotations

import secrets
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    # With "no-referrer" a browser would also blank the Origin of our own forms.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "x-frame-options": "DENY",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
_NO_TOKEN = "This address lacks the token of this run. Open the one that flyto-memory ui printed in your terminal."


class Guard:
    """Checks the Host, the token that starts each path, and the Origin.

    The token is not a cookie, because a browser sends a cookie to every port of a host. `ticket` leads to it once: it
    is for the browser's command line, which other users of the machine can read.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = {name + ("" if port == 80 else f":{port}") for name in ("127.0.0.1", "localhost")}
        self.ticket = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
            await send(message)

        if scope["type"] == "http":
            await (self._refusal(scope) or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        hosts, origin = headers.getlist("host"), headers.get("origin")
        if len(hosts) != 1 or hosts[0].lower() not in self._hosts:
            return PlainTextResponse("This page answers only at 127.0.0.1 and localhost, on its own port.", 403)
        is_read = scope["method"] in ("GET", "HEAD")
        if origin != f"http://{hosts[0].lower()}" and not (is_read and origin is None):
            return PlainTextResponse("This request did not come from the page itself, so it was refused.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if compare_digest(given, self._token.encode()):
            return None
        if is_read and compare_digest(given, self.ticket.encode()):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/{self._token}/", 303)
        return PlainTextResponse(_NO_TOKEN, 403)
