"""Two machines share a project's memories through a branch of the project's own remote."""

import os
import subprocess
import tempfile
from pathlib import Path

from flyto_memory import Entry, FileStore, GitSyncAdapter, with_sync


def git(*arguments: str | Path) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def open_machine(root: Path, name: str) -> FileStore:
    """A checkout of the project, and a memory folder that syncs through its remote."""
    checkout = root / name / "shop"
    git("clone", root / "shop.git", checkout)
    return FileStore(root / name / "memory", with_sync(GitSyncAdapter.embedded(checkout)))


def main(root: Path) -> None:
    git("init", "--bare", root / "shop.git")
    with open_machine(root, "laptop") as laptop, open_machine(root, "desktop") as desktop:
        # Each save is pushed before it returns, unless its type is private.
        queue = Entry("Queue order", description="How jobs drain", content="Refunds go first.")
        tastes = Entry("My tastes", description="How I like answers", type="user", content="Short ones.")
        print("pushed:", laptop.save(queue).pushed, laptop.save(tastes).pushed)

        # The first read pulls.
        print("the desktop has:", [entry.name for entry in desktop.list()])

        # Each machine adds a line to the same memory, without having seen the other's.
        laptop.save(Entry("Queue order", content="Refunds go first.\nInvoices go second."))
        desktop.save(Entry("Queue order", content="Refunds go first.\nReminders go last."))
        laptop.pull()
        merged = laptop.get("Queue order")
        assert merged and merged == desktop.get("Queue order") and len(merged.content.splitlines()) == 3
        print(merged.content)

    print("branches on the remote:", git("-C", root / "shop.git", "branch", "--format=%(refname:short)"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # Sync keeps its state in FLYTO_HOME, and this example should leave none in yours.
        os.environ["FLYTO_HOME"] = os.path.join(scratch, "home")
        main(Path(scratch))
