"""Runs release 0.1.0, unpacked from this repository's history, on this interpreter and its libraries.

`command` starts its command line. `Interpreter` keeps one process open, for a test that makes many calls.
"""

import functools
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

COMMIT = "8de49ff3902e4d27758278075b9a5d4ca3b2babf"
_REPOSITORY = Path(__file__).parents[2]

# Answers each line of code with one line of JSON. Whatever the code prints goes to stderr.
_SERVER = """
import ast, json, os, sys, traceback
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
names = {}
exec("from flyto_memory import *", names)
for line in sys.stdin:
    code, values = json.loads(line)
    names.update(values)
    try:
        tree = ast.parse(code)
        last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.parse("None").body[0].value
        exec(compile(tree, "<test>", "exec"), names)
        answer = json.dumps({"value": eval(compile(ast.Expression(last), "<test>", "eval"), names)}, default=str)
    except Exception as error:
        answer = json.dumps({"kind": type(error).__name__, "message": str(error), "trace": traceback.format_exc()})
    print(answer, file=answers, flush=True)
"""


class ReleasedError(Exception):
    """An exception in the release's process. `kind` is the name of its class."""

    def __init__(self, kind, message, trace):
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.add_note(trace)


@functools.cache
def source():
    """The folder that holds the release's package. It is unpacked once, and kept in build/."""
    folder = _REPOSITORY / "build" / f"release-{COMMIT[:7]}"
    if not folder.is_dir():
        # The tests' own home has no safe.directory, which a checkout of another user's needs.
        git = ["git", "-c", "safe.directory=*", "-C", _REPOSITORY, "archive", COMMIT, "flyto_memory"]
        done = subprocess.run(git, capture_output=True, check=False)
        assert not done.returncode, f"cannot read release 0.1.0; in a shallow clone, fetch it all: {done.stderr!r}"
        folder.parent.mkdir(exist_ok=True)
        draft = tempfile.mkdtemp(dir=folder.parent)
        with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
            archive.extractall(draft, filter="data")
        try:
            os.rename(draft, folder)
        except OSError:
            # Another test process was first.
            shutil.rmtree(draft)
    return folder


def environment(**changes):
    """The environment in which `python -P` imports the release. Its background worker inherits that."""
    return {**os.environ, "PYTHONPATH": str(source()), **{name: str(value) for name, value in changes.items()}}


def command(*arguments, code=0, input="", cwd=None, env=None):
    """Runs the release's `flyto-memory`, and checks its exit code."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "flyto_memory", *map(str, arguments)],
        input=input,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**(env or {})),
        timeout=120,
        check=False,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


class Interpreter:
    """A process of the release with its public names imported. Keywords are changes to its environment."""

    def __init__(self, **changes):
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(**changes),
        )

    def __call__(self, code, **values):
        """Runs `code` with these variables, and returns its last expression. Both travel as JSON, paths as text."""
        print(json.dumps([code, values], default=os.fspath), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if "value" not in answer:
            raise ReleasedError(**answer)
        return answer["value"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._process.communicate(timeout=120)
