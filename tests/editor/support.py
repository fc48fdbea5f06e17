"""Builders of model replies and transcripts, shared by the tests of capture and tidy."""

import json
import re
import shlex
import sys
from datetime import UTC, datetime, timedelta

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


class Clock:
    def __init__(self):
        self.now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def reply(*changes):
    return json.dumps({"changes": changes}, ensure_ascii=False)


def add(name="Commit style", **fields):
    text = {"description": f"About {name}", "type": "project", "content": f"{name} is settled for good."}
    return {"op": "add", "name": name, **text, **fields}


def records(prompt, tag):
    """What a prompt shows in one of its blocks."""
    body = re.search(rf"(?ms)^<memory-{tag}>\n(.*?)^</memory-{tag}>", prompt)[1]
    return [json.loads(line) for line in body.split("\n") if line]


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".flyto" not in path.relative_to(folder).parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def claude_line(role, content, **flags):
    return {"type": role, "sessionId": "s1", "message": {"role": role, "content": content}, **flags}


def claude_turns(first, last):
    turns = ((("user", f"question {n}"), ("assistant", f"answer {n}")) for n in range(first, last + 1))
    return json_lines(*(claude_line(role, text) for turn in turns for role, text in turn))


class Command:
    """A real command that logs each prompt, and prints whatever `answer` was last given; None makes it fail."""

    def __init__(self, folder):
        self._log, self._reply, script = folder / "prompts.jsonl", folder / "reply.txt", folder / "model.py"
        self._log.touch()
        script.write_text(
            "import json, sys\n"
            "with open(sys.argv[1], 'a') as log: print(json.dumps(sys.stdin.read()), file=log)\n"
            "print(open(sys.argv[2]).read())\n"
        )
        self.line = shlex.join([sys.executable, "-I", "-S", str(script), str(self._log), str(self._reply)])

    def answer(self, text):
        if text is None:
            self._reply.unlink(missing_ok=True)
        else:
            self._reply.write_text(text)

    @property
    def prompts(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]
