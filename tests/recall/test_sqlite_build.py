import sqlite3

import pytest

from flyto_memory import ConfigError, Entry, FileStore


class WithoutFts5(sqlite3.Connection):
    """Fails as a build without FTS5 does."""

    def execute(self, sql, *values):
        return super().execute(sql.replace("USING fts5", "USING absent"), *values)

    def executescript(self, sql):
        return super().executescript(sql.replace("USING fts5", "USING absent"))


def test_an_sqlite_that_cannot_search_is_named_in_one_line(folder, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **more: connect(*given, **more, factory=WithoutFts5))
    with FileStore(folder) as store, pytest.raises(ConfigError, match=r"\A[^\n]* SQLite 3\S+ lacks FTS5[^\n]+\Z"):
        store.save(Entry("One", content="First."))
    assert not list(folder.glob("*.md"))
