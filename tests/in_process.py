"""Runs a command in the test's own process, which costs a hundredth of starting one."""

import contextlib
import io
import json
import sys
from typing import NamedTuple
from unittest import mock

from flyto_memory.cli.main import cli


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def command(*arguments, code=0, terminal=False):
    """What `flyto-memory` prints with nothing on stdin, to a pipe or to a `terminal` of 100 columns."""
    out, err = _Terminal() if terminal else io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO())),
        mock.patch.dict("os.environ", COLUMNS="100", NO_COLOR="1"),
    ):
        try:
            cli.main([*map(str, arguments)], "flyto-memory")
        except SystemExit as end:
            status = end.code or 0
    assert status == code, out.getvalue() + err.getvalue()
    return Printed(out.getvalue(), err.getvalue())
