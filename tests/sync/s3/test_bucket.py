"""A server that limits writes as Cloudflare R2 does."""

import contextlib
import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.fleet import open_store
from benchmarks.loopback import HOST
from flyto_memory import Entry, SyncError
from tests.sync.s3.test_adapter import credentials, remote_at  # noqa: F401 - a fixture


@contextlib.contextmanager
def limited(seconds):
    """Yields a remote that answers 429 to a write within `seconds` of the last to its key, and the keys so refused."""
    stored, written, refused = {}, {}, []

    def etag(key):
        return f'"{hashlib.md5(stored[key]).hexdigest()}"' if key in stored else None

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self, status, code="", body=b""):
            body = f"<Error><Code>{code}</Code></Error>".encode() if code else body
            self.send_response(status)
            self.send_header("ETag", etag(self.path))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(200, body=stored[self.path]) if self.path in stored else self.answer(404, "NoSuchKey")

        def do_PUT(self):
            key, body = self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if key in written and time.monotonic() - written[key] < seconds:
                refused.append(key)
                return self.answer(429, "TooManyRequests")
            if self.headers.get("If-Match", etag(key)) != etag(key) or ("If-None-Match" in self.headers and etag(key)):
                return self.answer(412, "PreconditionFailed")
            stored[key], written[key] = body, time.monotonic()
            return self.answer(200)

        def do_DELETE(self):
            del stored[self.path]
            self.answer(204)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield remote_at(server.server_port), refused
        finally:
            server.shutdown()


def test_the_probe_and_quick_saves_wait_for_their_turn(tmp_path):
    with limited(1) as (remote, refused), open_store(tmp_path / "a", remote) as first:
        assert all(first.save(Entry(name)).pushed for name in ("One", "Two", "Three"))
        with open_store(tmp_path / "b", remote) as second:
            assert len(second.list()) == 3
    assert refused


def test_a_server_that_stays_busy_is_named_as_busy(folder):
    busy = pytest.raises(SyncError, match=r"busy \(TooManyRequests\)|did not answer")
    with limited(600) as (remote, _), open_store(folder, {**remote, "deadline": 4}) as store, busy:
        store.save(Entry("One"))
