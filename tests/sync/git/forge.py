"""A git server on 127.0.0.1 that lets in one login, in front of the real `git http-backend`."""

import base64
import contextlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


@contextlib.contextmanager
def forge(repository, login, *, refusal=401, public=False):
    """Yields the repository's URL and a list of the logins turned away. Anyone may read a `public` one."""
    refused = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            shown = self.headers.get("Authorization")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if shown != login and not (public and "git-receive-pack" not in self.path):
                refused.append(shown)
                headers = {"WWW-Authenticate": 'Basic realm="forge"', "Location": "/sign-in"}
                return self.answer(refusal, headers, b"<html>Sign in</html>")
            path, _, query = self.path.partition("?")
            environment = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(repository.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REMOTE_USER": "someone",
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            done = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
            head, _, body = done.stdout.partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
            return self.answer(int(headers.pop("Status", "200")[:3]), headers, body)

        def do_POST(self):
            self.do_GET()

        def answer(self, status, headers, body):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{repository.name}", refused
        finally:
            server.shutdown()


def script(path, text):
    """Writes a shell script that stands in for a program."""
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
