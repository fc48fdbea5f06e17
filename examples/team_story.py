"""A team of three shares a project's memory: an agent's bad change is rejected, a good one is approved, and a
proposal reaches the team's handbook. Everything happens in a temporary folder.

    python examples/team_story.py
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

# An agent's call of a memory tool, as the MCP server would make it.
TOOL_CALL = """
import json, sys
from flyto_memory import Conversation, FileStore
with FileStore.for_project() as store:
    print(Conversation(store).tools.call(sys.argv[1], json.loads(sys.argv[2])).text)
"""


class Member:
    """Somebody with a home, a git identity and a clone of the project."""

    def __init__(self, root: Path, name: str) -> None:
        self.name, self.clone = name, root / name / "shop"
        self.clone.mkdir(parents=True)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("FLYTO_", "GIT_", "XDG_"))}
        self.environment = {**inherited, "HOME": str(root / name), "USERPROFILE": str(root / name)}
        (root / name / ".gitconfig").write_text(
            f"[user]\nname = {name}\nemail = {name.lower()}@example.invalid\n[flyto]\nmachine = {name.lower()}-laptop\n"
        )
        self._run("git", "clone", "--quiet", str(root / "shop.git"), ".")
        # Only the commands below sync, so the story is the same each time.
        (root / name / ".flyto").mkdir(mode=0o700)
        (root / name / ".flyto" / "config.toml").write_text('[sync]\npull = "never"\n')

    def _run(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self.clone, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def types(self, line: str) -> None:
        print(f"{self.name}$ flyto-memory {line}")
        print(self._run(sys.executable, "-m", "flyto_memory", *shlex.split(line)))

    def agent_calls(self, tool: str, arguments: str) -> None:
        print(f"{self.name}'s agent calls {tool}")
        print(self._run(sys.executable, "-c", TOOL_CALL, tool, arguments))


def main(root: Path) -> None:
    for name in ("shop.git", "handbook.git"):
        subprocess.run(["git", "init", "--quiet", "--bare", root / name], check=True)
    lead, developer, tester = (Member(root, name) for name in ("Lead", "Developer", "Tester"))
    handbook = shlex.quote(str(root / "handbook.git"))

    # The lead records a decision and marks the branch. The others join.
    lead.types("save 'Queue order' -d 'How jobs drain' 'Refunds go first.'")
    lead.types("sync init --embedded --review --yes")
    developer.types("sync init --embedded --yes")
    tester.types("sync init --embedded --yes")

    # An agent reverses the decision. That works on its own machine, and goes no further.
    developer.agent_calls("memory_edit", '{"name": "Queue order", "old_string": "first", "new_string": "last"}')
    developer.types("sync")
    developer.types("review")
    developer.types("review reject 'Queue order'")

    # Another agent learns something worth keeping.
    tester.agent_calls(
        "memory_save", '{"name": "Deploy days", "description": "When we ship", "content": "Never on Fridays."}'
    )
    tester.types("review")
    tester.types("review approve 'Deploy days'")
    lead.types("sync")
    lead.types("show 'Deploy days'")

    # It holds for every project, but only the lead writes the team's handbook.
    lead.types(f"layers add team {handbook}")
    tester.types(f"layers add team {handbook} --read-only")
    tester.types("propose 'Deploy days' --to team -m 'This holds for all our services'")
    lead.types("review")
    lead.types("review approve 'Deploy days'")
    tester.types("review")

    listing = ["git", "-C", str(root / "shop.git"), "cat-file", "--batch-all-objects", "--batch"]
    everything = subprocess.run(listing, capture_output=True, check=True).stdout
    print("The rejected text is on the remote:", b"Refunds go last" in everything)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
