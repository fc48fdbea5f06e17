from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from flyto_memory import (
    ConfigError,
    ConflictPolicy,
    Entry,
    FileStore,
    GitSyncAdapter,
    NoopSyncAdapter,
    PullPolicy,
    ReadOnly,
    SyncConfig,
    SyncError,
    SyncResult,
    with_clock,
    with_observer,
    with_read_only,
    with_sync,
)
from flyto_memory.stores.inner import inner
from tests.sync.machines import SECRET, bare, git


class Shelf:
    """An adapter as somebody else would write one: the remote is a dict."""

    def __init__(self, files=()):
        self.files, self.pulls, self.broken = dict(files), 0, False

    def pull(self, folder, policy):
        self.pulls += 1
        if self.broken:
            raise RuntimeError("login hunter2 failed")
        return SyncResult(pulled=folder.apply(self.files, base=folder.snapshot()))

    def push(self, folder, policy):
        if self.broken:
            raise SyncError("the shelf is locked")
        self.files = folder.snapshot()
        return SyncResult(pushed=tuple(self.files))

    def is_available(self):
        return True


def test_the_presets():
    assert SyncConfig() == SyncConfig(pull=PullPolicy.ONCE, conflicts=ConflictPolicy.MERGE)
    assert SyncConfig.single_user() == SyncConfig(pull="once", conflicts="local")
    assert SyncConfig.api(timedelta(minutes=1)) == SyncConfig(pull="ttl", conflicts="server", ttl=60, require_push=True)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: SyncConfig(pull="daily"),
        lambda: SyncConfig.api(-1),
        lambda: with_sync("url"),
        lambda: with_sync(Shelf(), "merge"),
    ],
)
def test_a_mistake_is_a_config_error(mistake):
    with pytest.raises(ConfigError):
        mistake()


def test_the_no_op_adapter_adds_nothing_to_a_store(folder):
    with FileStore(folder, with_sync(NoopSyncAdapter())) as store:
        assert inner(store).driver is None
        assert store.sync() == SyncResult() and not store.save(Entry("A")).pushed


@pytest.mark.parametrize(("policy", "pulls"), [("once", 1), ("ttl", 2), ("always", 4), ("never", 0)])
def test_the_pull_policy_says_which_reads_pull(folder, policy, pulls):
    shelf, start, elapsed = Shelf(), datetime.now(UTC), [0]
    clock = with_clock(lambda: start + timedelta(seconds=elapsed[0]))
    with FileStore(folder, clock, with_sync(shelf, SyncConfig(pull=policy, ttl=60))) as store:
        assert shelf.pulls == 0
        for elapsed[0] in (0, 59, 61, 100):
            store.list()
    assert shelf.pulls == pulls


def test_a_failed_pull_or_push_is_an_event_and_the_store_works(folder):
    shelf, events = Shelf(), []
    shelf.broken = True
    with FileStore(folder, with_sync(shelf), with_observer(events.append)) as store:
        receipt = store.save(Entry("A"))
        assert not receipt.pushed and "the shelf is locked" in receipt.warnings[0]
        assert store.get("A") and shelf.pulls == 1
    assert [event.name for event in events if event.level == "warning"] == ["sync.pull_failed", "sync.push_failed"]
    assert "hunter2" not in str(events)


def test_with_the_api_preset_a_failed_push_raises(folder, tmp_path):
    with FileStore(folder, with_sync(GitSyncAdapter(tmp_path / "later.git"), SyncConfig.api(60))) as store:
        with pytest.raises(SyncError, match="not pushed"):
            store.save(Entry("A"))
        bare(tmp_path / "later.git")
        assert store.push().pushed == ("a.md",)


def test_another_adapter_gets_the_guards_and_the_history(folder, tmp_path):
    (folder / "leak.md").write_text(SECRET)
    shelf = Shelf({"a.md": b"fine", "b.md": SECRET.encode(), "../out.md": b"x", "run.sh": b"x"})
    with FileStore(folder, with_sync(shelf)) as store:
        assert store.sync() == SyncResult(pulled=("a.md",), pushed=("a.md",))
        store.undo()
    assert sorted(path.name for path in tmp_path.rglob("*.*") if ".flyto" not in path.parts) == ["MEMORY.md", "leak.md"]


def test_apply_leaves_a_file_that_changed_since_the_snapshot(folder):
    class Slow(Shelf):
        def pull(self, folder, policy):
            base = folder.snapshot()
            (folder.path / "a.md").write_text("typed meanwhile")
            return SyncResult(pulled=folder.apply({"a.md": b"theirs"}, base=base))

    with FileStore(folder, with_sync(Slow())) as store:
        assert store.pull().pulled == ()
    assert (folder / "a.md").read_text() == "typed meanwhile"


def test_an_observer_may_read_the_store_during_a_sync(folder):
    seen = []
    look = with_observer(lambda event: event.name == "batch.applied" and seen.append(len(store.list())))
    with FileStore(folder, with_sync(Shelf({"a.md": b"a"}), SyncConfig(pull="always")), look) as store:
        store.list()
    assert seen == [1]


def test_a_read_only_store_pulls_and_never_pushes(folder):
    shelf = Shelf({"a.md": b"a"})
    with FileStore(folder, with_sync(shelf), with_read_only()) as store:
        assert store.sync() == SyncResult(pulled=("a.md",))
        with pytest.raises(ReadOnly):
            store.push()


def test_racing_writers_are_each_pushed_before_they_return(tmp_path):
    remote = bare(tmp_path / "remote.git")
    sync = with_sync(GitSyncAdapter(remote, deadline=600), SyncConfig.api(60))
    stores = [FileStore(tmp_path / f"server-{number}", sync) for number in range(3)]

    def save(number):
        assert stores[number % 3].save(Entry(f"Note {number}")).pushed
        git(remote, "cat-file", "-e", f"main:note-{number}.md")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(save, range(6)))
    for store in stores:
        store.pull()
        assert len(store.list()) == 6
        store.close()
