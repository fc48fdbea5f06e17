"""Puts memories into the search index and takes them out."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

from flyto_memory.core.entry import Entry
from flyto_memory.core.markdown.dates import MONTHS
from flyto_memory.core.markdown.links import find_links
from flyto_memory.core.names import FACT, fold, lookup_keys, style_keys
from flyto_memory.folder.scan import short_mtime
from flyto_memory.recall.actions import table as actions
from flyto_memory.recall.search_index import SearchIndex, tallied
from flyto_memory.recall.text.analyser import analyse_as, analyse_together

_encode = json.JSONEncoder(check_circular=False, separators=(",", ":"), default=datetime.isoformat).encode


def terms_of(entry: Entry) -> tuple[list[str], list[str], str]:
    """The terms of the names, description and cues, which count twice; those of the rest; and those of each cue."""
    day = entry.updated
    date = f"{day.day} {MONTHS[day.month - 1]} {day.year}" if day else ""
    head = "\n".join([entry.name, *(alias for alias in entry.aliases if alias != entry.name), entry.description])
    body = "\n".join([*entry.tags, entry.content, *entry.commands, *entry.errors])
    head_terms, body_terms, *cues = analyse_together([head, body, *entry.recall_when])
    head_terms += (term for cue in cues for term in cue)
    return head_terms, body_terms + analyse_as(date, None), "\n".join(map(" ".join, cues))


def write(index: SearchIndex, entries: Mapping[str, tuple[Entry, int] | None]) -> None:
    """Sets each path to an entry and its mtime, or removes it. The caller holds a transaction."""
    db, state = index.db, index.state()
    counts: Counter[str] = Counter()
    length, held = state["length"], Counter(docs=state["docs"], facts=state.get("facts", 0))
    for number, name, path, header in sorted(index.rows("id, name, path, header", entries)):
        head, body = db.execute("SELECT head, body FROM texts WHERE id = ?", [number]).fetchone()
        text = f"{head} {head} {body}"
        db.execute("INSERT INTO postings (postings, rowid, text) VALUES ('delete', ?, ?)", (number, text))
        for table in ("docs", "texts", "links", "vectors"):
            db.execute(f"DELETE FROM {table} WHERE id = ?", [number])
        gone = lookup_keys(name, path, json.loads(header).get("aliases", ())) | style_keys(name, path)
        db.executemany("DELETE FROM keys WHERE key = ? AND id = ?", [(key, number) for key in gone])
        actions.remove(db, number)
        terms = text.split()
        counts.subtract(tallied(set(terms)))
        length -= len(terms)
        held[_kind(path)] -= 1

    (number,) = db.execute("SELECT coalesce(max(id), 0) FROM docs").fetchone()
    rows, texts, numbered = [], [], []
    keys: list[tuple[str, int]] = []
    links: list[tuple[str, int]] = []
    for path, item in entries.items():
        if item is None:
            continue
        entry, mtime_ns = item
        number += 1
        head, body, cues = terms_of(entry)
        counts.update(tallied({*head, *body}))
        length += 2 * len(head) + len(body)
        held[_kind(path)] += 1
        texts.append((number, " ".join(head), " ".join(body), cues))
        rows.append((number, path, *_columns(entry, short_mtime(mtime_ns), whole=_kind(path) == "facts")))
        if _kind(path) == "facts":
            continue
        numbered.append((number, entry))
        keys += [(key, number) for key in lookup_keys(entry.name, path, entry.aliases) | style_keys(entry.name, path)]
        links += [(fold(link.target), number) for link in find_links(entry.content, path)]
    db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", texts)
    db.executemany("INSERT INTO keys VALUES (?, ?)", keys)
    db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", links)
    db.executemany("INSERT INTO postings (rowid, text) VALUES (?, ?)", [(n, f"{h} {h} {b}") for n, h, b, _ in texts])
    actions.add(db, numbered)
    changed = [(term, counts[term]) for term in sorted(counts) if counts[term]]
    db.executemany(
        "INSERT INTO terms VALUES (?, ?) ON CONFLICT (term) DO UPDATE SET docs = docs + excluded.docs", changed
    )
    db.executemany("DELETE FROM terms WHERE term = ? AND docs <= 0", [(term,) for term, n in changed if n < 0])
    index.set_state(length=length, **held)


def _kind(path: str) -> str:
    return "facts" if path.startswith(FACT) else "docs"


def _columns(entry: Entry, mtime_ns: int, *, whole: bool) -> tuple[object, ...]:
    # The header is enough to rebuild the entry from its file with no parsing: `content` is the body's length.
    header = {key: value for key, value in vars(entry).items() if value}
    header["content"] = entry.content if whole else len(entry.content)
    return (
        *(entry.revision, entry.name, entry.description, entry.type, entry.pinned),
        *(entry.updated and entry.updated.timestamp(), mtime_ns, entry.expires and entry.expires.timestamp()),
        _encode(header),
    )
