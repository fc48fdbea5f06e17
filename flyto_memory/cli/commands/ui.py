"""The `ui` command."""

from __future__ import annotations

import sys
import threading
import webbrowser
from importlib.util import find_spec

import click

from flyto_memory.cli.output import complain, say
from flyto_memory.cli.session import Session
from flyto_memory.core.errors import missing_extra


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.pass_obj
def ui_command(session: Session, port: int, no_browser: bool) -> None:
    """Browse and steer the memories on a page in your browser.

    It listens on this machine alone, until you press Ctrl-C.
    """
    if not all(map(find_spec, ("jinja2", "markdown_it", "starlette", "uvicorn"))):
        raise missing_extra("ui", "the page")
    from flyto_memory.web.server import Server
    from flyto_memory.workspace.browse.projects import listed_of

    server = Server(listed_of(session.existing()), port)
    say(server.address)
    sys.stdout.flush()
    complain("note", "whoever has this address can read and change your memories; Ctrl-C stops the page")
    if not no_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=_open_browser, args=[server.address_for_one_visit], daemon=True).start()
    server.run()


def _open_browser(address: str) -> None:
    if not webbrowser.open(address):
        complain("note", "no browser could be started; open the address above in yours")
