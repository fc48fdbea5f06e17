import pytest

from flyto_memory import FileStore
from tests.compatibility import released


def test_the_release_runs_its_own_code(folder):
    with released.Interpreter() as old:
        assert old("import flyto_memory; flyto_memory.__file__").startswith(str(released.source()))
        old("store = FileStore(folder); store.save(Entry('Queue order', content='Refunds last'))", folder=folder)
        with pytest.raises(released.ReleasedError, match="ZeroDivisionError"):
            old("1 / 0")
        assert old("[entry.name for entry in store.list()]") == ["Queue order"]
    assert "Queue order" in released.command("--dir", folder, "list").stdout
    with FileStore(folder) as store:
        assert [entry.content.strip() for entry in store.list()] == ["Refunds last"]
