"""The bare repository that the machines share, read as anybody with access to it could."""

import contextlib
import os
import re
import subprocess
import zlib

# With no packs, each object can be read without starting git.
_SETTINGS = "[receive]\nunpackLimit = 1000000\nautogc = false\n[gc]\nauto = 0\n[core]\nfsync = none\n"
_REFUSAL = """#!/bin/sh
git cat-file --batch-all-objects --batch | grep -q {word} && echo "this text is not allowed here" >&2 && exit 1
exit 0
"""


class Remote:
    def __init__(self, root):
        self.path = root / "remote.git"
        subprocess.run(["git", "init", "-q", "--bare", "--template=", self.path], check=True)
        with open(self.path / "config", "a", encoding="utf-8") as file:
            file.write(_SETTINGS)
        self.objects = {}  # the text of every object, reachable or not, by id

    def git(self, *arguments, input=None):
        subprocess.run(["git", "-C", self.path, *arguments], input=input, capture_output=True, check=True)

    def tip(self):
        refs = (path for name in ("refs/heads/main", "packed-refs") if (path := self.path / name).exists())
        return next((tip for path in refs for tip in re.findall(r"(?m)^\w{40}", path.read_text())), None)

    def new_objects(self):
        """The text of each blob, tree and commit that has arrived since the last call."""
        top, new = f"{self.path}/objects", []
        if os.listdir(f"{top}/pack"):
            self._unpack()
        for start in (name for name in os.listdir(top) if len(name) == 2):
            for rest in os.listdir(f"{top}/{start}"):
                if start + rest not in self.objects:
                    with open(f"{top}/{start}/{rest}", "rb") as file:
                        text = zlib.decompress(file.read()).decode(errors="replace")
                    self.objects[start + rest] = text
                    new.append(text)
        return new

    def descends(self, new, old):
        pending, seen = [new], set()
        while pending and old not in pending:
            seen.add(commit := pending.pop())
            head = self.objects.get(commit, "").partition("\n\n")[0]
            pending += [parent for parent in re.findall(r"(?m)^parent (\w+)", head) if parent not in seen]
        return bool(pending)

    def _unpack(self):
        files = {path: path.read_bytes() for path in (self.path / "objects/pack").iterdir()}
        for path in files:
            path.unlink()
        for path in (path for path in files if path.suffix == ".pack"):
            self.git("unpack-objects", input=files[path])

    @contextlib.contextmanager
    def away(self):
        hidden = self.path.rename(self.path.with_name("away"))
        try:
            yield
        finally:
            hidden.rename(self.path)

    @contextlib.contextmanager
    def refusing(self, word):
        """Refuses each push that holds the word, as a host's secret scanning does."""
        hook = self.path / "hooks" / "pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_REFUSAL.format(word=word))
        hook.chmod(0o755)
        try:
            yield
        finally:
            hook.unlink()
