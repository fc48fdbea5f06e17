"""The commits that release 0.1.0 left waiting for a push."""

import pytest

from tests.compatibility import released
from tests.sync.machines import everything_in, note, refuse_pushes


def test_waiting_commits_lose_nothing_and_send_nothing_that_was_withdrawn(machine, bare_remote):
    one, two = machine("one"), machine("two")
    for name in ("edited", "erased", "clashing", "merged"):
        two.write(f"{name}.md", note(f"{name}\n2\n3"))
    two.sync()
    with released.Interpreter() as old:
        old(
            "store = FileStore(f, with_sync(GitSyncAdapter(r), SyncConfig(pull='never')))",
            f=str(one.folder),
            r=str(bare_remote),
        )
        old("store.sync()")
        two.write("clashing.md", note("from two\n2\n3"))
        two.write("merged.md", note("from two\n2\n3"))
        two.sync()
        hook = refuse_pushes(bare_remote)
        one.write("clashing.md", note("from one\n2\n3"))
        one.write("merged.md", note("merged\n2\nfrom one"))
        one.write("edited.md", note("zanzibar"))
        one.write("zanzibar.md", note("zanzibar"))
        one.write("new.md", note("new"))
        with pytest.raises(released.ReleasedError, match="refused"):
            old("store.sync()")
        one.write("edited.md", note("mended"))
        old("store.delete('zanzibar.md'), store.delete('erased.md'), None")
        hook.unlink()

        assert one.sync().pushed == ("clashing.md", "edited.md", "erased.md", "merged.md", "new.md")
        assert "zanzibar" not in everything_in(bare_remote) and '"path": "erased.md"' in everything_in(bare_remote)
        two.sync()
        assert one.files() == two.files() and two.read("merged.md") == note("from two\n2\nfrom one")
        [conflict] = two.conflicts()
        assert (conflict.local.decode(), conflict.remote.decode()) == (note("from two\n2\n3"), note("from one\n2\n3"))

        # The release can still use the state that was written since.
        one.write("new.md", note("newer"))
        assert old("store.sync().pushed") == ["new.md"]
    one.write("new.md", note("newest"))
    assert one.sync().pushed == ("new.md",)
