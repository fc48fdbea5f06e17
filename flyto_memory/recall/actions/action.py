"""`Action`, what an agent is doing, in the forms that are compared with a memory."""

from __future__ import annotations

from flyto_memory.recall.actions.globs import spellings_of
from flyto_memory.recall.actions.shell import changed_by, commands_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_COMMAND_CHARS = 200_000
_OUTPUT_CHARS = 100_000


class Action:
    """A command line, the files read or changed, and what was printed. Any of them may be empty.

    `root` is the project's folder, and `failed` is None when only the output can tell.
    With `declared_only`, what a memory merely cites does not count.
    """

    def __init__(
        self,
        command: str = "",
        paths: Iterable[str] = (),
        output: str = "",
        *,
        root: str | None = None,
        failed: bool | None = None,
        declared_only: bool = False,
    ) -> None:
        self.line = command[:_COMMAND_CHARS]
        self.commands = commands_in(self.line)
        changed = (path for command in self.commands for path in changed_by(command))
        self.paths = [path for path in dict.fromkeys([*paths, *changed]) if "\0" not in path]
        self.files = [found for path in self.paths if (found := spellings_of(path, root))]
        half = _OUTPUT_CHARS // 2
        self.output = output if len(output) <= _OUTPUT_CHARS else f"{output[:half]}\n{output[-half:]}"
        if "\x1b" in self.output:
            import re

            self.output = re.sub(r"\x1b\[[0-9;?]*+[A-Za-z]", "", self.output)
        self.failed, self.declared_only = failed, declared_only
