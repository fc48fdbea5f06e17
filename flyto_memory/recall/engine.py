"""Answers `search` and `find_relevant` over one store or several layers."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from flyto_memory.core.entry import Entry, Match, is_expired
from flyto_memory.core.errors import InvalidEntry
from flyto_memory.core.events import Reporter, fingerprint
from flyto_memory.core.names import fold
from flyto_memory.recall.excerpt import excerpt
from flyto_memory.recall.gate import admitted
from flyto_memory.recall.query import Query
from flyto_memory.recall.ranking import Hit, rank
from flyto_memory.recall.source import Accept, Source
from flyto_memory.recall.stop_words import FILLER

CONFLICT_MARKER = "<<<<<<< "
_ATTEMPTS = 3


class RecallSettings(NamedTuple):
    """The parts that options add to recall."""

    notes: Callable[[Entry, datetime, str | None], Sequence[str]] | None = None
    """Gives a hit's freshness notes, from the entry, now, and the project's root."""
    age_suffix: Callable[[str | None, float, datetime], str] | None = None
    """Gives what follows a line of `index_text()`, from the memory's type, its POSIX time of update, and now."""
    cite: Callable[[Entry, Entry | None, str], Entry] | None = None
    """Adds `refs` to an entry being saved, given the one that it replaces and the project's root."""


class Layer(NamedTuple):
    """A source, with the name that its matches carry and the root of the project that it is about."""

    source: Source
    name: str | None = None
    project: str | None = None


class Recollection(NamedTuple):
    """The memories that passed the gate, and the best of those that did not."""

    matches: list[Match]
    near: list[Match]


class Recall:
    """Layers come nearest first, and the nearest wins a name."""

    def __init__(
        self,
        layers: Sequence[Layer],
        settings: RecallSettings,
        clock: Callable[[], datetime],
        mask: Callable[[str], str],
        report: Reporter,
    ) -> None:
        self._layers = layers
        self._sources = [layer.source for layer in layers]
        self._settings = settings
        self._clock = clock
        self._mask = mask
        self._report = report

    def search(self, text: str, *, limit: int, accept: Accept | None = None, min_score: float = 0.0) -> list[Match]:
        def pick(query: Query, hits: list[Hit]) -> tuple[list[Hit], list[Hit]]:
            return [hit for hit in hits if hit.score >= min_score][:limit], []

        return self._answer("search", text, limit, (), accept, pick).matches

    def recollect(self, text: str, *, limit: int, near: int = 0, exclude: Collection[str] = ()) -> Recollection:
        """`exclude` holds the paths or revisions of memories already shown."""

        def pick(query: Query, hits: list[Hit]) -> tuple[list[Hit], list[Hit]]:
            def fresh(hits: list[Hit]) -> list[Hit]:
                return [h for h in hits if h.candidate.path not in exclude and h.candidate.revision not in exclude]

            # The gate sees the shown ones too, or hiding the best hit would let weak ones through.
            kept = admitted(query, hits)
            return fresh(kept)[:limit], fresh([hit for hit in hits if hit not in kept][:near])

        return self._answer("recall", text, limit, FILLER, None, pick)

    def close(self) -> None:
        """Releases what the parts hold open."""

    def _answer(
        self,
        event: str,
        text: str,
        limit: int,
        ignore: Collection[str],
        accept: Accept | None,
        pick: Callable[[Query, list[Hit]], tuple[list[Hit], list[Hit]]],
    ) -> Recollection:
        if not isinstance(text, str) or not isinstance(limit, int) or limit < 0:
            raise InvalidEntry("a query is text, and its limit a whole number from 0 up")
        started, now = time.perf_counter(), self._clock()
        for _ in range(_ATTEMPTS):
            for source in self._sources:
                source.refresh()
            query = Query(text, self._sources, ignore)
            hits = rank(query, self._sources, limit, now.timestamp(), accept)
            chosen, near = pick(query, [hit for hit in hits if not self._is_shadowed(hit)])
            entries = self._load(chosen + near)
            # A file that changed since it was ranked is indexed anew by the load.
            if all(e and e.revision == h.candidate.revision for h, e in zip(chosen + near, entries, strict=True)):
                break
        matches, misses = (
            [self._match(query, hit, e) for hit, e in zip(group, loaded, strict=False) if e and not is_expired(e, now)]
            for group, loaded in ((chosen, entries), (near, entries[len(chosen) :]))
        )
        seconds = time.perf_counter() - started
        self._report(event, "debug", query=fingerprint(text), candidates=len(hits), hits=len(matches), seconds=seconds)
        return Recollection(matches, misses)

    def _is_shadowed(self, hit: Hit) -> bool:
        key = fold(hit.candidate.name)
        nearer = (source.query(lambda index: index.named(key)) for source in self._sources[: hit.source])
        return any(name == hit.candidate.name for found in nearer for name, _ in found)

    def _load(self, hits: list[Hit]) -> list[Entry | None]:
        loaded = {
            position: self._sources[position].load([hit.candidate.path for hit in hits if hit.source == position])
            for position in {hit.source for hit in hits}
        }
        return [loaded[hit.source].get(hit.candidate.path) for hit in hits]

    def _match(self, query: Query, hit: Hit, entry: Entry) -> Match:
        weights = {term: query.idf(term) for term in hit.counts}
        header = " ".join([entry.description, *entry.tags]).strip() or entry.name
        layer, freshness = self._layers[hit.source], self._settings.notes
        notes = list(freshness(entry, self._clock(), layer.project)) if freshness else []
        if "\n" + CONFLICT_MARKER in "\n" + entry.content:
            notes.append("This memory holds an unresolved sync conflict: both versions are in its text.")
        text = excerpt(self._mask(entry.content), self._mask(header), weights)
        return Match(entry, hit.score, excerpt=text, notes=tuple(notes), layer=layer.name)
