"""Serves the page on loopback until it is stopped."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import socket
import threading

import uvicorn

from flyto_memory.core.errors import ConfigError, FlytoMemoryError
from flyto_memory.web.app import build_app
from flyto_memory.workspace.browse.projects import OpenProjects
from flyto_memory.workspace.projects.listing import Listed

_HOST = "127.0.0.1"
_PARTING_SECONDS = 3


class Server:
    """Listens from the moment that it is made. A `port` of 0 is any free one."""

    def __init__(self, home: Listed, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            why = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used: {os.strerror(error.errno or 0)}"
            raise ConfigError(f"port {port} {why}; choose another with --port, or leave that out") from None
        # Otherwise a reply's body waits some 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self._projects = OpenProjects(home)
        app = build_app(self._projects, token, port)
        self.address = f"http://{_HOST}:{port}/{token}/"
        self.address_for_one_visit = f"http://{_HOST}:{port}/{app.ticket}/"
        # The access log would hold the token and each prompt that was tried.
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_PARTING_SECONDS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Returns after Ctrl-C or `stop`."""
        threading.Thread(target=self._check_remotes, daemon=True).start()
        with contextlib.closing(self._projects), self._socket, contextlib.suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def _check_remotes(self) -> None:
        """No GET may fetch, so the proposals that wait are asked for at the start."""
        with contextlib.suppress(FlytoMemoryError, OSError):
            self._projects.get(self._projects.home.id).inbox.check_remotes()

    def stop(self) -> None:
        self._server.should_exit = True
