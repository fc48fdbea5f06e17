"""What needs no S3 server. The rest is in test_servers.py."""

import contextlib
import http.server
import socket
import sys
import threading
import time
import traceback

import pytest

from benchmarks.fleet import open_store
from benchmarks.loopback import HOST, free_ports
from flyto_memory import ConfigError, Entry, FileStore, S3SyncAdapter, SyncConfig, SyncError, with_sync

SECRET = "not-a-real-secret"


@pytest.fixture(autouse=True)
def credentials(home, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", SECRET)


def remote_at(port):
    return {"url": "s3://memory/team", "endpoint_url": f"http://{HOST}:{port}"}


def failed_pull(folder, remote, advice, **settings):
    with open_store(folder, remote, **settings) as store, pytest.raises(SyncError, match=advice) as caught:
        store.pull()
    return "".join(traceback.format_exception(caught.value))


@contextlib.contextmanager
def answering(status, body):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield remote_at(server.server_port)
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "url", ["", "s3://", "memory/team", f"s3://key:{SECRET}@memory", f"s3://memory/a?{SECRET}", "s3://memory/a//b", 7]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError, match="s3://bucket/prefix") as caught:
        S3SyncAdapter(url)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("endpoint", ["", f"{HOST}:9000", f"http://key:{SECRET}@{HOST}"])
def test_a_bad_endpoint_is_refused_without_being_quoted(endpoint):
    with pytest.raises(ConfigError, match="endpoint looks like") as caught:
        S3SyncAdapter("s3://memory", endpoint_url=endpoint)
    assert SECRET not in str(caught.value)


def test_a_trailing_slash_names_the_same_remote():
    assert repr(S3SyncAdapter("s3://memory/a/")) == repr(S3SyncAdapter("s3://memory/a"))


def test_a_missing_extra_names_the_install_command(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    adapter = S3SyncAdapter(**remote_at(*free_ports(1)))
    assert not adapter.is_available()
    with pytest.raises(ConfigError, match=r"pip install.*s3"), FileStore(folder, with_sync(adapter)) as store:
        store.sync()


def test_missing_credentials_are_named(folder, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name)
    with answering(200, "") as remote:
        assert "AWS_PROFILE" in failed_pull(folder, remote, "needs credentials")


def test_a_save_succeeds_while_the_server_is_down(folder):
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        adapter = S3SyncAdapter(**remote_at(closed.getsockname()[1]))
        with FileStore(folder, with_sync(adapter, SyncConfig(pull="never"))) as store:
            receipt = store.save(Entry("Queue order"))
            assert not receipt.pushed
            assert "cannot be reached" in " ".join(receipt.warnings)
            assert store.get("Queue order") == receipt.entry


def test_a_server_that_never_answers_meets_the_deadline(folder):
    with socket.create_server((HOST, 0)) as silent:
        started = time.monotonic()
        failed_pull(folder, remote_at(silent.getsockname()[1]), "did not answer within 1 s", deadline=1)
        assert time.monotonic() - started < 25


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (400, f"<Error><Code>ExpiredToken</Code><Message>{SECRET}</Message></Error>", "refused the credentials"),
        (400, f"<Error><Code>{SECRET}</Code></Error>", r"refused a request \(HTTP 400\)"),
        (404, "<html>No such page</html>", "check .* the endpoint"),
        (200, "<html>Sign in</html>", "not an object of ours"),
    ],
)
def test_an_odd_answer_is_explained_and_never_quoted(folder, status, body, advice):
    with answering(status, body) as remote:
        assert SECRET not in failed_pull(folder, remote, advice)
