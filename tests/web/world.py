"""An invented project, and the states that its page can be in. The tests and the README's screenshot share it."""

# ruff: noqa: E501

import contextlib
import os
import random
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from flyto_memory import Add, Entry, FileStore, GitSyncAdapter, SyncConfig, with_sync
from flyto_memory.config.edit import update_config
from flyto_memory.core.authors import acting_as
from flyto_memory.folder.activity import log
from flyto_memory.stores.inner import inner
from flyto_memory.web.server import Server
from flyto_memory.workspace import layers
from flyto_memory.workspace.browse.projects import listed_of
from flyto_memory.workspace.review.proposals import propose
from flyto_memory.workspace.sync import sync_layer
from flyto_memory.workspace.sync_setup import set_up
from flyto_memory.workspace.workspace import Workspace

SECRET = "ghp_" + "x7Kq2Lm9Zp4Rt8Vw1Bn6Cd3Fg5Hj0Ys2Ua9E"

QUEUE_ORDER = """The bank closes its refund window at **noon UTC**, so refunds go first.

**Why:** a refund that misses the window waits a day, and its invoice is then sent with the wrong balance.

**How to apply:**

- Keep `refunds` ahead of `invoices` in `billing/schedule.py`.
- A job that is retried must follow [[Idempotency keys]].

```sh
make replay JOB=refunds DRY_RUN=1
```"""

# name, type, days old, description, other fields
MEMORIES = [
    ("Money is integer cents", "feedback", 41, "Never use floats for amounts; round once, at the invoice line", {"pinned": True, "tags": ["billing"]}),
    ("Queue order", "project", 0.1, "Refund jobs run before invoices", {"content": QUEUE_ORDER, "tags": ["billing", "jobs"], "recall_when": ["refunds run late", "reorder the nightly jobs"], "paths": ["billing/schedule.py"]}),
    ("No git stash here", "feedback", 1, "Worktrees share one stash; commit to a scratch branch instead", {"commands": ["git stash"], "recall_when": ["put my changes aside"], "tags": ["git"]}),
    ("Idempotency keys", "project", 2, "Every call to the payment provider carries the order id as its key", {"tags": ["billing"], "recall_when": ["charged twice"], "content": "See [[Queue order]] for when retries run."}),
    ("Flaky webhook test", "project", 3, "test_webhook_replay fails when the clock crosses a minute; freeze time", {"errors": ["signature timestamp too old"], "tags": ["tests"], "recall_when": ["webhook test is flaky"]}),
    ("Staging dashboards", "reference", 5, "Queue depth and provider latency are on the Payments board", {"tags": ["ops"]}),
    ("Migrations need two deploys", "feedback", 8, "Add the column first, and drop the old one a release later", {"tags": ["database"], "recall_when": ["rename a column"]}),
    ("Tax rates come from the ledger", "project", 12, "The rates table is a cache; the nightly job overwrites edits to it", {"tags": ["billing"], "recall_when": ["change a tax rate"]}),
    ("Small commits", "feedback", 19, "One purpose for each commit, because mixed ones were hard to revert", {"tags": ["git"], "recall_when": ["commit this"]}),
    ("Provider sandbox limits", "reference", 33, "The sandbox allows 25 requests a second and resets on Sundays", {"source": "import"}),
    ("Prefers short answers", "user", 26, "Knows Go well; wants the diff first and the reasons after it", {"recall_when": ["explain this"]}),
]  # fmt: skip


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


class World:
    """The project `name` under `root`. Each step opens it anew, as a command would."""

    def __init__(self, root, name="billing-service"):
        self.root, self.checkout = Path(root), Path(root) / name
        (self.checkout / ".git").mkdir(parents=True)
        (self.checkout / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        (self.checkout / "billing").mkdir()
        (self.checkout / "billing" / "schedule.py").write_text("JOBS = ['refunds', 'invoices']\n")
        with self.open() as workspace:
            self.folder, self.listed = Path(workspace.folder), listed_of(workspace)

    def open(self):
        return contextlib.closing(Workspace(cwd=str(self.checkout)))

    def get(self, name):
        with self.open() as workspace:
            return workspace.store.get(name, include_expired=True)

    def save(self, name, content="", agent=None, **fields):
        with self.open() as workspace, acting_as(agent) if agent else contextlib.nullcontext():
            return workspace.store.save(Entry(name, content=content, **fields)).entry

    def fill(self):
        now = datetime.now(UTC).replace(microsecond=0)
        entries = [
            Entry(name, type=type, description=description, updated=now - timedelta(days=age), **fields)
            for name, type, age, description, fields in MEMORIES
        ]
        with self.open() as workspace:
            workspace.store.apply(map(Add, entries))
        return self

    def work_for(self, days):
        """Leaves the record of an agent that was used on each of these past days."""
        chance, now = random.Random(1), datetime.now(UTC).timestamp()
        with self.open() as workspace:
            entries = [entry for entry in workspace.own.list() if entry.recall_when]
            for age in sorted((chance.uniform(0, days) for _ in range(days * 9)), reverse=True):
                shown = chance.sample(entries, chance.choice((0, 1, 1, 2)))
                items = [log.Item(e.path, e.name, "shown", (f'cue "{e.recall_when[0]}"',)) for e in shown]
                agent, size = chance.choice(("claude-code", "codex")), len(items) * chance.randint(400, 900)
                line = log.Line(now - age * 86400, "shown", "prompt", agent, items, size)
                log.append(inner(workspace.own).folder, line)

    def join_remote(self):
        git("init", "--bare", remote := self.root / "remote.git")
        with self.open() as workspace:
            set_up(workspace, workspace.folder, str(remote), shared=False)

    def other_machine(self):
        adapter = GitSyncAdapter(str(self.root / "remote.git"))
        return FileStore(self.root / "other-machine", with_sync(adapter, SyncConfig()))

    def sync(self):
        with self.open() as workspace:
            return sync_layer(workspace.own)

    def clash(self, name="Queue order"):
        """Changes the same word here and on another machine."""
        text = self.get(name).content
        with self.other_machine() as other:
            other.save(Entry(name, content=text.replace("noon", "11:00")))
        self.save(name, text.replace("noon", "13:00"))
        assert self.sync().conflicts

    def hold_secret(self):
        text = f"---\nname: Deploy token\ndescription: What the release job signs in with\n---\nUse {SECRET} for it.\n"
        (self.folder / "deploy-token.md").write_text(text)

    def add_team(self, remote):
        with self.open() as workspace:
            layers.add(workspace, "team", url=str(remote), branch=None, folder=None, read_only=False, here=False)

    def join_team(self):
        git("init", "--bare", remote := self.root / "team.git")
        self.add_team(remote)
        with self.open() as workspace:
            workspace.layer("team").save(Entry("Release days", description="We release on Tuesdays and Thursdays"))
            sync_layer(workspace.layer("team"))

    def receive_proposal(self, name):
        """Somebody with a home of their own proposes a memory for the team's layer."""
        with mock.patch.dict(os.environ, FLYTO_HOME=str(self.root / f"home of {name}")):
            other = World(self.root / name)
            other.add_team(self.root / "team.git")
            other.save(name, "Proposed text")
            with other.open() as workspace:
                propose(workspace, [name], "team", message="This caught two of us last week")

    def configure(self, section, **values):
        update_config(section, values)

    @contextlib.contextmanager
    def served(self):
        """The address of the page, while a real server runs."""
        server = Server(self.listed)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.address
        finally:
            server.stop()
            thread.join()
