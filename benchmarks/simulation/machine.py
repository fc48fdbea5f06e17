"""One machine: a memory folder, its homes, and the command line run in this process."""

import contextlib
import io
import json
import os
import re
import shutil
import traceback
from typing import NamedTuple

from flyto_memory import FileStore
from flyto_memory.cli.main import cli

MEMORY_MD = "MEMORY.md"
_BLOCK = re.compile(r"(?s)<!-- flyto-memory:(?!end).*?<!-- flyto-memory:end[^\n]*\n?")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class Machine:
    def __init__(self, number, root):
        self.number = number
        self.folder = root / f"machine-{number}" / "memory"
        self.folder.mkdir(parents=True)
        self.home, self._other_home, self._old_home = (self.folder.with_name(name) for name in ("a", "b", "old"))
        self.offline_for = 0
        self.removed_by_hand = 0

    def __str__(self):
        return f"machine {self.number}"

    def files(self):
        """The text of each live and archived memory, and the hand-written text of MEMORY.md."""
        files = {}
        for under in ("", ".archive/"):
            for name in sorted(os.listdir(self.folder / under)) if (self.folder / under).is_dir() else ():
                if name.endswith(".md"):
                    with open(f"{self.folder}/{under}{name}", encoding="utf-8") as file:
                        files[under + name] = file.read()
        if hand := _BLOCK.sub("", files.pop(MEMORY_MD, "")).strip("\n"):
            files[MEMORY_MD] = hand + "\n"
        return files

    def write(self, path, text):
        (self.folder / path).write_text(text, encoding="utf-8")

    def history_holds(self, text):
        records = sorted(self.folder.glob(".flyto/history/*"), reverse=True)
        return any(text.encode() in record.read_bytes() for record in records)

    def store(self):
        """The folder with no remote, so that a write starts no background sync."""
        return FileStore(self.folder)

    def command(self, *arguments):
        out, err, code, outer = io.StringIO(), io.StringIO(), 0, os.environ["FLYTO_HOME"]
        os.environ["FLYTO_HOME"] = str(self.home)
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                cli.main(["--dir", str(self.folder), *map(str, arguments)], prog_name="flyto-memory")
        except SystemExit as end:
            code = end.code or 0
        except Exception:
            code = 70
            err.write(traceback.format_exc())
        finally:
            os.environ["FLYTO_HOME"] = outer
        return Outcome(code, out.getvalue(), err.getvalue())

    def conflicts(self):
        return json.loads(self.command("sync", "conflicts", "--json").out or "[]")

    def join(self, remote, policy, *, shared, review=False):
        # Nothing but the simulation may start a sync, or a run would not repeat.
        for arguments in (
            ["config", "set", "sync.pull", "never"],
            ["sync", "init", remote, "--conflicts", policy, "--yes", *["--shared"] * shared, *["--review"] * review],
        ):
            done = self.command(*arguments)
            assert not done.code, done.err
        self._settings = (self.home / "config.toml").read_bytes()

    def lose_state(self):
        shutil.rmtree(self.home)
        self._set_up()

    def switch_home(self):
        """The same folder under a second home, as a host and its container have it."""
        self.home, self._other_home = self._other_home, self.home
        self._set_up()

    def rewind_state(self):
        """Keeps a copy of the home, or puts back the copy that it kept."""
        if self._old_home.exists():
            shutil.rmtree(self.home)
            self._old_home.rename(self.home)
        else:
            shutil.copytree(self.home, self._old_home)

    def _set_up(self):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_bytes(self._settings)
