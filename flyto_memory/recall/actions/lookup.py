"""Finds the memories for an action in one search index, with no file read."""

from __future__ import annotations

import json

from flyto_memory.recall.actions import cited_commands, cited_errors, cited_files, declared

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from sqlite3 import Connection
    from typing import Any

    from flyto_memory.recall.actions.action import Action

_IN = "IN (SELECT value FROM json_each(?))"
# A key that more memories have than this picks out none of them.
_CROWD = 200
_CANDIDATES = 40
_FEW_ERRORS = 200
_ENOUGH = 1.0
_NEAR_BEST = 0.8


class Found:
    """A memory that bears on the action. `words` are the memory's own that matched, and `kind` says what they are."""

    def __init__(self, row: tuple[str, str, str, float], score: float, kind: str, words: str) -> None:
        self.path, self.revision, self.name, self.updated = row
        self.score, self.kind, self.words = score, kind, words


def look_up(db: Connection, action: Action, now: float) -> list[Found]:
    """The live memories that bear on `action`. Declared matches score from 0.9 up, and inferred ones less."""
    found = list(_declared(db, action, now))
    return found if action.declared_only else found + _inferred(db, action, now)


def _profiles(db: Connection, numbers: Iterable[int], now: float) -> Iterator[tuple[Any, dict[str, Any]]]:
    query = f"""SELECT path, revision, name, updated, data FROM profiles JOIN docs USING (id)
        WHERE id {_IN} AND (expires IS NULL OR expires > ?)"""
    return ((row[:4], json.loads(row[4])) for row in db.execute(query, (json.dumps([*numbers]), now)).fetchall())


def _having(db: Connection, keys: Iterable[str]) -> list[tuple[str, int, int]]:
    return db.execute(f"SELECT key, weight, id FROM triggers WHERE key {_IN}", [json.dumps([*keys])]).fetchall()


def _declared(db: Connection, action: Action, now: float) -> Iterator[Found]:
    numbers = {number for _, _, number in _having(db, set(declared.keys_of_action(action)))}
    errors: list[Any] = []
    if action.output:
        query = "SELECT id FROM triggers WHERE key >= ? AND key < ? LIMIT ?"
        errors = db.execute(query, (declared.ERROR, chr(ord(declared.ERROR) + 1), _FEW_ERRORS)).fetchall()
        # A few are quicker to try than a long output is to cut into keys.
        errors = errors if len(errors) < _FEW_ERRORS else _having(db, declared.keys_of_output(action.output))
    output = declared.plain(action.output) if errors else ""
    for row, profile in _profiles(db, numbers.union(error[-1] for error in errors), now):
        if matched := declared.match(profile["declared"], action, output):
            yield Found(row, *matched)


class _Rarity:
    """From 0 to 1, how well each key picks out a memory."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._memories = db.execute("SELECT value FROM state WHERE key = 'docs'").fetchone()[0]
        self.counts: dict[str, int] = {}

    def count(self, keys: Iterable[str]) -> None:
        query = (
            "SELECT value, (SELECT count(*) FROM (SELECT 1 FROM triggers WHERE key = value LIMIT ?)) FROM json_each(?)"
        )
        wanted = [*keys]
        counted = self._db.execute(query, (_CROWD, json.dumps(wanted))).fetchall()
        self.counts.update(zip(wanted, (count for _, count in counted), strict=True))

    def __call__(self, key: str) -> float:
        if key not in self.counts:
            self.count([key])
        usual = max(self._memories, 40) ** 0.5
        return float(min(1.0, usual / (usual + self.counts[key] - 1)))


def _inferred(db: Connection, action: Action, now: float) -> list[Found]:
    rarity = _Rarity(db)
    # Each part of the action has its keys, its judge, and the form that the judge takes.
    parts: list[tuple[set[str], Any, Any, str]] = []
    failed = action.failed
    if action.output:
        output = cited_errors.Output(action.output, action.line)
        parts.append((set(output.keys()), cited_errors.judge, output, "error"))
        failed = output.troubled if failed is None else failed
    # When a command has failed, the error is the news. Its own memories come when it runs.
    for command in [] if failed and action.output else action.commands:
        if not command.wraps:
            parts.append((set(cited_commands.keys_of_action(command)), cited_commands.judge, command, "command"))
    for path in (file[0] for file in action.files):
        parts.append((set(cited_files.keys_of_action(path)), cited_files.judge, path, "path"))
    best: dict[str, Found] = {}
    for keys, judge, form, kind in parts:
        judged = [(row, *judge(cited, form, rarity)) for row, cited in _profiles(db, _likely(db, keys, rarity), now)]
        bar = max(_ENOUGH, _NEAR_BEST * max((evidence for _, evidence, _ in judged), default=0))
        for row, evidence, words in judged:
            score = 0.9 * evidence / (evidence + 0.8)
            if evidence >= bar and (row[0] not in best or score > best[row[0]].score):
                best[row[0]] = Found(row, score, f"cited {kind}", words)
    return list(best.values())


def _likely(db: Connection, keys: set[str], rarity: _Rarity) -> list[int]:
    """The memories that share most with the action. Ties are left out together, so their order never counts."""
    rarity.count(keys.difference(rarity.counts))
    sums: dict[int, int] = {}
    for key, weight, number in _having(db, (key for key in keys if 0 < rarity.counts[key] < _CROWD)):
        worth = 1 if key.startswith(cited_commands.TOPIC) else 3
        sums[number] = sums.get(number, 0) + round(100 * worth * weight * rarity(key))
    least = sorted(sums.values(), reverse=True)[_CANDIDATES] if len(sums) > _CANDIDATES else 0
    return [number for number, total in sums.items() if total > least]
