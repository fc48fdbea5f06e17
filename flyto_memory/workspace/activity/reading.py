"""Reads the record back: each occasion across a project's layers, the totals of each day, and each memory's use."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.markdown.dates import parse_date
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.folder import usage
from flyto_memory.folder.activity import log
from flyto_memory.folder.activity.log import SAVED, SHOWN, Item, Line
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.activity.recording import PROMPT, project_key
from flyto_memory.workspace.workspace import Workspace

_DAY = 86_400
_UNITS = {"seconds": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": _DAY, "weeks": 7 * _DAY}
_UNITS |= {"months": 30 * _DAY, "years": 365 * _DAY}


class Mention(NamedTuple):
    """One memory on one occasion, by the path and name that it has now. `how` is shown, pointer, saved or archived."""

    layer: str
    path: str
    name: str
    how: str
    reasons: tuple[str, ...]


class Occasion(NamedTuple):
    """One time that an agent was given text, or that a batch was saved. `kind` is "shown" or "saved".

    `on` is start, prompt, tool, held or a memory tool's name, or else the batch's action. `agent` is empty for a
    person. `characters` is how many we added to what the agent reads. `more` counts what a large batch left out.
    """

    time: datetime
    kind: str
    on: str
    agent: str
    characters: int
    memories: tuple[Mention, ...]
    session: str = ""
    more: int = 0


class Day(NamedTuple):
    """The totals of one local day. `shown` and `saved` count memories."""

    day: date
    prompts: int
    shown: int
    saved: int
    characters: int


class Use(NamedTuple):
    """How often a memory was shown as far back as the record goes, and when it was last recalled."""

    count: int  # type: ignore[assignment]
    last: datetime | None


def activity(workspace: Workspace, since: datetime | None = None, limit: int | None = None) -> list[Occasion]:
    """The project's occasions, newest first. A prompt that got nothing is one with no memories."""
    start, key = since.timestamp() if since else 0, project_key(workspace)
    stores = workspace.layers()
    known = {layer: _Known(store) for layer, store in stores.items()}

    def lines_of(layer: str) -> Iterator[tuple[str, Line]]:
        lines = (line for line in log.read(inner(stores[layer]).folder) if line.project in ("", key))
        return ((layer, line) for line in lines if line.items or line.kind == SHOWN)

    def joined(shares: Sequence[tuple[str, Line]]) -> Occasion:
        line, more = shares[0][1], sum(share.more for _, share in shares)
        memories = tuple(known[layer].mention(layer, item) for layer, share in shares for item in share.items)
        time = datetime.fromtimestamp(line.time, UTC)
        return Occasion(time, line.kind, line.on, line.agent, line.characters, memories, line.session, more)

    # Hooks that run side by side append a little out of order, so each layer's lines are sorted first.
    layers = [sorted(lines_of(layer), key=_moment, reverse=True) for layer in stores]
    recent = takewhile(lambda share: share[1].time >= start, heapq.merge(*layers, key=_moment, reverse=True))
    return list(islice((joined(list(shares)) for _, shares in groupby(recent, _moment)), limit))


def _moment(share: tuple[str, Line]) -> tuple[float, str, str, str, str]:
    line = share[1]
    return line.time, line.kind, line.on, line.agent, line.session


class _Known:
    """A folder's memories as they are now. One whose file was moved by hand is known again by its name."""

    def __init__(self, store: FileStore) -> None:
        disk = inner(store).disk
        disk.refresh()
        self._names: dict[str, str] = dict(disk.query(lambda index: index.newest("path, name", float("-inf"))))
        self._paths = {name: path for path, name in self._names.items()}

    def path_of(self, item: Item) -> str:
        is_placed = item.path in self._names or item.path == MEMORY_MD or item.path.startswith(".")
        return item.path if is_placed else self._paths.get(item.name, item.path)

    def mention(self, layer: str, item: Item) -> Mention:
        path = self.path_of(item)
        return Mention(layer, path, self._names.get(path, item.name), item.how, tuple(item.reasons))


def by_day(occasions: Iterable[Occasion], first: date, last: date) -> list[Day]:
    """The totals of every day from `first` to `last`, in that order, quiet days included."""
    totals: Counter[tuple[date, str]] = Counter()
    for occasion in occasions:
        day = occasion.time.astimezone().date()
        totals[day, PROMPT] += occasion.kind == SHOWN and occasion.on == PROMPT
        totals[day, "characters"] += occasion.characters
        totals[day, SAVED] += occasion.more
        totals.update((day, memory.how) for memory in occasion.memories)
    days = (first + timedelta(days=number) for number in range((last - first).days + 1))
    return [Day(day, *(totals[day, what] for what in (PROMPT, SHOWN, SAVED, "characters"))) for day in days]


def uses(store: FileStore) -> dict[str, Use]:
    """By path, the use of each memory that has had any, in all projects. A pointer is no use."""
    folder, known = inner(store).folder, _Known(store)
    counts: Counter[str] = Counter()
    last = usage.read(folder)[1]
    for line in log.read(folder):
        for path in (known.path_of(item) for item in line.items if item.how == SHOWN):
            counts[path] += 1
            last[path] = max(last.get(path, 0), line.time)
    return {path: Use(counts[path], datetime.fromtimestamp(time, UTC)) for path, time in last.items()}


def moment_of(text: str, now: datetime) -> datetime:
    """The time that a person means by an age (`90m`, `7d`, `2 weeks ago`), `today`, `yesterday` or a date.

    A date that names no zone is local, as the times that we print are.
    """
    words = text.strip().lower()
    try:
        if words in ("today", "yesterday"):
            midnight = now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
            return midnight - timedelta(days=words == "yesterday")
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)(?: ago)?", words):
            for unit, seconds in _UNITS.items():
                if unit.startswith(age[2]):
                    return now - timedelta(seconds=float(age[1]) * seconds)
        moment = parse_date(text)
        has_zone = re.search(r"^\d{10}|:\d\d.*(?:z|utc|gmt|[+-]\d\d)", words)
        return moment if has_zone else moment.replace(tzinfo=None).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidEntry(
            f'"{text}" is not a time; give an age such as 12h, 7d or 2w, or a date such as 2026-03-31'
        ) from None
