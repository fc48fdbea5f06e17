"""The `MemorySelector` protocol, the selectors that need no model, and how a store calls any selector."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Protocol, runtime_checkable

from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import ConfigError
from flyto_memory.recall.judge import Judge, Ruling, is_shown
from flyto_memory.recall.plugins.call_context import PartFailed, reason_of, surrounded_by, surroundings
from flyto_memory.recall.plugins.loose_entries import LooseEntries
from flyto_memory.recall.ranking import Key


@runtime_checkable
class MemorySelector(Protocol):
    """Takes the place of the scorer and the gate in `find_relevant`."""

    def select(self, query: str, entries: Sequence[Entry], *, limit: int, recent_tools: Sequence[str]) -> Sequence[str]:
        """The `path` of each entry to show, in order. `entries` are the live ones not yet shown, likeliest first."""


def checked_selector(selector: MemorySelector) -> MemorySelector:
    if isinstance(selector, type) or not isinstance(selector, MemorySelector):
        raise ConfigError("a selector is an object with select(query, entries, *, limit, recent_tools)")
    return selector


def identifier(entry: Entry) -> str:
    """What a selector returns for an entry: its path, or its name if it was never saved."""
    return entry.path or entry.name


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.updated.timestamp() if entry.updated else 0, reverse=True)


def run_selector(
    selector: MemorySelector, judge: Judge, limit: int, exclude: Collection[str], recent_tools: Sequence[str]
) -> list[Ruling] | None:
    """Lets `selector` choose among the memories not yet shown. When it fails, this warns and returns None."""
    inquiry, everything = judge.inquiry, judge.inquiry.everything()
    entries = inquiry.entries([key for key, hit in everything.items() if limit and not is_shown(hit, exclude)])
    keys: dict[str, Key] = {}
    for key in sorted(entries):
        # Two layers may hold one path. The farther gets a prefix with a slash, which starts no real path.
        keys[f"/{key[0]}/{key[1]}" if key[1] in keys else key[1]] = key
    paths = {key: path for path, key in keys.items()}
    shown = [entry if entry.path == paths[key] else replace(entry, path=paths[key]) for key, entry in entries.items()]
    with surrounded_by(inquiry, lambda: [paths[key] for key in judge.relevant() if key in paths]):
        answer = _attempt(selector, inquiry.query.text, shown, limit, recent_tools)
    if answer is None:
        return None
    chosen = [keys[path] for path in answer]
    # The scorer is not run just to fill in the scores.
    scored = {hit.key: hit for hit in judge.ranking or ()}
    return [Ruling(scored.get(key, everything[key]), "selected") for key in chosen] + [
        Ruling(hit, "already_shown" if is_shown(hit, exclude) else "not_selected")
        for key, hit in everything.items()
        if key not in chosen
    ]


def _attempt(
    selector: MemorySelector, query: str, entries: Sequence[Entry], limit: int, recent_tools: Sequence[str]
) -> list[str] | None:
    """Calls a selector, and keeps at most `limit` of the identifiers offered, each once. None when it fails."""
    if not entries or limit <= 0:
        return []
    known = set(map(identifier, entries))
    try:
        answer = selector.select(query, list(entries), limit=limit, recent_tools=recent_tools)
        chosen = list(answer)
        if isinstance(answer, str) or not all(isinstance(path, str) for path in chosen):
            raise PartFailed("a selector must return a list of paths")
    except Exception as error:
        surroundings().report("selector.failed", "warning", selector=type(selector).__name__, reason=reason_of(error))
        return None
    return [path for path in dict.fromkeys(chosen) if path in known][:limit]


class _Stage:
    """The base of the simple selectors. In a chain, `limit` caps how many of the places this one may fill."""

    def __init__(self, *, limit: int | None = None) -> None:
        if limit is not None and (not isinstance(limit, int) or limit < 0):
            raise ConfigError(f"a selector's limit is a whole number from 0 up, not {limit!r}")
        self._limit = limit

    def select(
        self, query: str, entries: Sequence[Entry], *, limit: int = 5, recent_tools: Sequence[str] = ()
    ) -> list[str]:
        return self._ordered(query, entries)[:limit][: self._limit]

    def _ordered(self, query: str, entries: Sequence[Entry]) -> list[str]:
        raise NotImplementedError


class TagSelector(_Stage):
    """The memories with any of `tags`, newest first, whatever the prompt. With no tags, or `pinned`, the pinned."""

    def __init__(self, *tags: str, pinned: bool = False, limit: int | None = None) -> None:
        if not all(isinstance(tag, str) for tag in tags):
            raise ConfigError('TagSelector takes each tag as text, such as TagSelector("rules", "style")')
        super().__init__(limit=limit)
        self._tags, self._pinned = {tag.casefold() for tag in tags}, pinned or not tags

    def _ordered(self, query: str, entries: Sequence[Entry]) -> list[str]:
        return [
            identifier(entry)
            for entry in newest_first(entries)
            if (self._pinned and entry.pinned) or self._tags.intersection(map(str.casefold, entry.tags))
        ]


class RecentSelector(_Stage):
    """The newest memories, whatever the prompt."""

    def _ordered(self, query: str, entries: Sequence[Entry]) -> list[str]:
        return [identifier(entry) for entry in newest_first(entries)]


class RelevantSelector(_Stage):
    """What `find_relevant` gives with no selector: the store's scorer, then the silence gate."""

    def _ordered(self, query: str, entries: Sequence[Entry]) -> list[str]:
        if relevant := surroundings().relevant:
            offered = set(map(identifier, entries))
            return [path for path in relevant() if path in offered]
        with closing(LooseEntries()) as loose, loose.asking(query, entries, prompt=True) as (inquiry, keys):
            paths = dict(zip(keys, map(identifier, entries), strict=True))
            return [paths[key] for key in Judge(inquiry, None, 1.0).relevant()]


class SelectorChain:
    """Asks each stage in turn for what is left of the limit. One that fails is replaced by `RelevantSelector`."""

    def __init__(self, stages: Iterable[MemorySelector]) -> None:
        if not isinstance(stages, Iterable):
            raise ConfigError("SelectorChain takes a list of selectors, such as [TagSelector(), RelevantSelector()]")
        self._stages = [checked_selector(stage) for stage in stages]

    def select(
        self, query: str, entries: Sequence[Entry], *, limit: int = 5, recent_tools: Sequence[str] = ()
    ) -> list[str]:
        chosen: list[str] = []
        for stage in self._stages:
            left, room = [entry for entry in entries if identifier(entry) not in chosen], limit - len(chosen)
            picked = _attempt(stage, query, left, room, recent_tools)
            chosen += RelevantSelector().select(query, left, limit=room) if picked is None else picked
        return chosen

    def close(self) -> None:
        for stage in self._stages:
            if close := getattr(stage, "close", None):
                close()
