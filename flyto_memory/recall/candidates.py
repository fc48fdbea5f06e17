"""One query put to some stores: the memories that may answer it, fetched only as far as a scorer or selector asks."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from flyto_memory.core.entry import Entry
from flyto_memory.core.events import Reporter
from flyto_memory.recall.query import Query
from flyto_memory.recall.ranking import Hit, Key, Overlap, best_first, rank
from flyto_memory.recall.search_index import Candidate
from flyto_memory.recall.source import Accept, Source, hidden_names


class Scores(NamedTuple):
    """What a scorer gave. `similarity` has any cosines, and `outside` the scores not drawn from the search index."""

    values: dict[Key, float]
    similarity: dict[Key, float]
    outside: dict[Key, float] | None = None


class Inquiry:
    """The candidates for one query: not expired, taken by `accept`, and not hidden by a name in an earlier source.

    `earlier` is what the last inquiry loaded; a scorer reads thousands of entries, and few have changed since.
    """

    def __init__(
        self,
        query: Query,
        sources: Sequence[Source],
        *,
        depth: int,
        now: float,
        mask: Callable[[str], str],
        report: Reporter,
        accept: Accept | None = None,
        earlier: Mapping[Key, Entry] | None = None,
    ) -> None:
        self.query, self.sources, self.mask, self.report = query, sources, mask, report
        self._depth, self._now, self._accept = depth, now, accept
        self._earlier = earlier or {}
        self.loaded: dict[Key, Entry] = {}
        self._everything: dict[Key, Hit] = {}
        self.hits: list[Hit] = []
        self.shadowed: list[Hit] = []
        ranked = rank(query, sources, depth, now, accept)
        names = [hit.candidate.name for hit in ranked]
        hidden = [hidden_names(sources[:position], names, now) for position in range(len(sources))]
        for hit in ranked:
            (self.shadowed if hit.candidate.name in hidden[hit.source] else self.hits).append(hit)

    def everything(self) -> dict[Key, Hit]:
        """The hits, best first, and then every other memory with a score of 0: the pinned, then the newest."""
        found = self._everything
        if found:
            return found
        found.update((hit.key, hit) for hit in self.hits)
        columns = "path, revision, name, updated, " + ("header" if self._accept else "NULL")
        nothing = Overlap(Counter())
        for position, source in enumerate(self.sources):
            rows = source.query(lambda index: index.newest(columns, self._now, pinned_first=True))
            hidden = hidden_names(self.sources[:position], [row[2] for row in rows], self._now)
            for path, revision, name, updated, header in rows:
                if (position, path) in found or (self._accept and not self._accept(json.loads(header))):
                    continue
                if name not in hidden:
                    found[position, path] = Hit(
                        0.0, position, Candidate(path, revision, name, updated, "", ""), nothing
                    )
        return found

    def entries(self, keys: Collection[Key]) -> dict[Key, Entry]:
        """Loads these memories, in the order asked. Those whose files are gone are left out."""
        for key in self._earlier.keys() & self._everything.keys() & set(keys):
            entry, indexed = self._earlier[key], self._everything[key].candidate
            if entry.revision == indexed.revision and entry.updated and entry.updated.timestamp() == indexed.updated:
                self.loaded[key] = entry
        for position, source in enumerate(self.sources):
            if paths := [key[1] for key in keys if key[0] == position and key not in self.loaded]:
                self.loaded.update({(position, path): entry for path, entry in source.load(paths).items()})
        return {key: self.loaded[key] for key in keys if key in self.loaded}

    def rescored(self, scores: Scores) -> list[Hit]:
        """The hits with a scorer's scores, best first, without those that score 0."""
        known = self.everything()
        hits = (known[key]._replace(score=value) for key, value in scores.values.items() if value > 0)
        return sorted(hits, key=best_first)

    def left_out(self) -> Iterable[tuple[Hit, str]]:
        """The memories that share words with the query and were never candidates, each with the reason."""
        yield from ((hit, "shadowed") for hit in self.shadowed)
        seen = {hit.key for hit in self.hits + self.shadowed}
        for hit in rank(self.query, self.sources, self._depth, float("-inf")):
            if hit.key not in seen:
                for end, header in self._row(hit):
                    if end is not None and end <= self._now:
                        yield hit, "expired"
                    elif self._accept and not self._accept(json.loads(header)):
                        yield hit, "filtered"

    def _row(self, hit: Hit) -> list[tuple[float | None, str]]:
        return self.sources[hit.source].query(lambda index: index.rows("expires, header", [hit.candidate.path]))
