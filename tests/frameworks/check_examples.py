import runpy
import socket
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "frameworks").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_what_one_chat_saves_is_sent_with_the_next_ones_question(example, store, monkeypatch, capsys):
    reached = []

    def refuse(*arguments, **keywords):
        reached.append(arguments)
        raise OSError("an example must not use the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(sys, "argv", [str(example), str(store.dir)])
    runpy.run_path(str(example), run_name="__main__")
    context, _, rest = capsys.readouterr().out.partition("</memory-context>")
    assert store.get("Deploy day").content in context
    assert rest.split() == ["When", "do", "releases", "go", "out?", "On", "Tuesdays."] and reached == []
