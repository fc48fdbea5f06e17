"""`Action`, what an agent is doing, in the forms that are compared with a memory."""

from __future__ import annotations

import os

from flyto_memory.recall.actions.globs import spellings_of
from flyto_memory.recall.actions.shell import commands_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from flyto_memory.recall.actions.shell import Command

_COMMAND_CHARS = 200_000
_OUTPUT_CHARS = 100_000
_MOST_NAMED = 20
_VIEWERS = ("bat", "cat", "get-content", "head", "less", "more", "nl", "sed", "tail", "type")
_SEARCHERS = ("ack", "ag", "awk", "diff", "egrep", "grep", "rg", "select-string")
_FILTERS = ("cd", "cut", "echo", "find", "ls", "printf", "pwd", "sort", "uniq", "wc", "xargs")


class Action:
    """A command line, the files read or changed, and what was printed. Any of them may be empty.

    `root` is the project's folder, and `cwd` where the command began. `failed` is None when only the output can tell.
    `before` is for a command that is yet to run, which only a memory's `commands` can match. `seen` is for one whose
    output an agent has seen: a file that it printed has then been read, and its text is no error. `partial`
    paths are a person's, who may leave out the first folders.
    """

    def __init__(
        self,
        command: str = "",
        paths: Iterable[str] = (),
        output: str = "",
        *,
        root: str | None = None,
        cwd: str = "",
        failed: bool | None = None,
        before: bool = False,
        seen: bool = False,
        partial: bool = False,
    ) -> None:
        self.line, self.failed, self.before, self.partial = command[:_COMMAND_CHARS], failed, before, partial
        self.commands = commands_in(self.line)
        named = [] if before else list(_named(self.commands, cwd, seen))[:_MOST_NAMED]
        self.paths = [path for path in dict.fromkeys([*paths, *named]) if "\0" not in path]
        self.files = [found for path in self.paths if (found := spellings_of(path, root))]
        half = _OUTPUT_CHARS // 2
        self.output = output if len(output) <= _OUTPUT_CHARS else f"{output[:half]}\n{output[-half:]}"
        if seen and not failed and _prints_source(self.commands):
            self.output = ""
        if "\x1b" in self.output:
            import re

            self.output = re.sub(r"\x1b\[[0-9;?]*+[A-Za-z]", "", self.output)


def _named(commands: list[Command], cwd: str, viewed: bool) -> Iterator[str]:
    """The files that these commands plainly write and, if `viewed`, those that they print."""
    for command in commands:
        paths, operands = list(command.written), command.operands
        if command.program == "cd" and operands:
            cwd = os.path.join(cwd, os.path.expanduser(operands[0]))
        elif command.program == "tee" or any(command.program == "sed" and o[:2] == "-i" for o in command.options):
            paths += [word for word in operands[command.program == "sed" :] if not word.startswith("s/")]
        elif viewed and command.program in _VIEWERS:
            paths += [word for word in operands[command.program == "sed" :] if not word.isdigit()]
        yield from (os.path.join(cwd, path) for path in paths if path and not path.startswith(("/dev/", "$", "~")))


def _prints_source(commands: list[Command]) -> bool:
    """Whether the output is only the text of files, and of no log."""
    shows = [
        command.program in _VIEWERS + _SEARCHERS
        or (command.program == "git" and command.operands[:1] in (["diff"], ["show"], ["log"], ["grep"], ["blame"]))
        for command in commands
    ]
    logs = any(word.endswith((".log", ".out", ".err")) for command in commands for word in command.operands)
    return any(shows) and not logs and all(s or c.program in _FILTERS for s, c in zip(shows, commands, strict=True))
