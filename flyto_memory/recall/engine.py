"""Answers `search` and `find_relevant` over one store or several layers."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from flyto_memory.core.entry import Entry, Match, is_expired
from flyto_memory.core.errors import InvalidEntry, check_count
from flyto_memory.core.escaping import one_line
from flyto_memory.core.events import Observer, Reporter, fingerprint
from flyto_memory.core.secrets.stretch import LONG
from flyto_memory.recall.actions import DECLARED
from flyto_memory.recall.candidates import Inquiry
from flyto_memory.recall.excerpt import masked_excerpt
from flyto_memory.recall.judge import KEPT, NEAR, Judge, Ruling
from flyto_memory.recall.named_files import files_named
from flyto_memory.recall.query import Query
from flyto_memory.recall.ranking import Hit, Key
from flyto_memory.recall.reasons import reasons_for
from flyto_memory.recall.source import Accept, Source
from flyto_memory.recall.text.languages.language import bare
from flyto_memory.recall.text.typed import typed

if TYPE_CHECKING:
    from flyto_memory.recall.actions.action import Action
    from flyto_memory.recall.plugins.scorers import RelevanceScorer
    from flyto_memory.recall.plugins.selectors import MemorySelector

CONFLICT_MARKER = "<<<<<<< "
THRESHOLD = 0.5
_ATTEMPTS = 3
_PLUGIN_DEPTH = 500  # a scorer or selector may lift a memory from far down the ranking by words


class RecallSettings(NamedTuple):
    """What a store's options add to recall."""

    notes: Callable[[Entry, datetime, str | None], Sequence[str]] | None = None
    """Gives a hit's freshness notes, from the entry, now, and the project's root."""
    age_suffix: Callable[[str | None, float, datetime], str] | None = None
    """Gives what follows a line of `index_text()`, from the memory's type, its POSIX time of update, and now."""
    cite: Callable[[Entry, Entry | None, str], Entry] | None = None
    """Adds `refs` to an entry being saved, given the one that it replaces and the project's root."""
    scorer: RelevanceScorer | None = None
    threshold: float = THRESHOLD
    """A memory that the scorer rates this high passes the silence gate with no other evidence."""
    selector: MemorySelector | None = None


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
    """Searches `layers`, given nearest first. Where two hold the same name, only the nearer memory is found."""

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
        self._loaded: dict[Key, Entry] = {}

    def search(
        self,
        text: str,
        *,
        limit: int,
        accept: Accept | None = None,
        min_score: float = 0.0,
        trace: Observer | None = None,
    ) -> list[Match]:
        if not isinstance(min_score, int | float):
            raise InvalidEntry("min_score is a number from 0 to 1")
        return self._answer("search", text, limit, accept, trace, lambda judge: judge.search(limit, min_score)).matches

    def recollect(
        self,
        text: str,
        *,
        limit: int,
        near: int = 0,
        exclude: Collection[str] = (),
        recent_tools: Sequence[str] = (),
        trace: Observer | None = None,
    ) -> Recollection:
        """The memories for a prompt, and up to `near` that just missed. `exclude` has paths or revisions shown."""
        text = typed(text) if isinstance(text, str) else text
        shown, tools = set(_texts("exclude", exclude)), _texts("recent_tools", recent_tools)

        def decide(judge: Judge) -> list[Ruling]:
            if (selector := self._settings.selector) is not None:
                from flyto_memory.recall.plugins.selectors import run_selector

                if (selected := run_selector(selector, judge, limit, shown, tools)) is not None:
                    return selected
            return judge.recall(limit, near, shown)

        return self._answer("recall", text, limit, None, trace, decide, shown)

    def for_action(self, action: Action, *, limit: int, exclude: Collection[str] = ()) -> list[Match]:
        """The memories for a command, files or an error. `exclude` has paths or revisions shown."""
        check_count("limit", limit)
        started, shown = time.perf_counter(), set(_texts("exclude", exclude))
        for source in self._sources:
            source.refresh()
        matches = self._action_matches(action, limit, shown)
        self._report("recall.action", "debug", hits=len(matches), seconds=time.perf_counter() - started)
        return matches

    def _action_matches(self, action: Action, limit: int, shown: Collection[str]) -> list[Match]:
        from flyto_memory.recall.actions.across import find_across

        matches = []
        for at, entry, found in find_across(self._sources, action, limit, shown, self._clock().timestamp()):
            header, weights = entry.description or entry.name, {found.words.lower(): 1.0}
            # A piece of a secret is not known for one, so a memory that may hold any gives no words as its reason.
            whole = "\n".join([entry.description, entry.content, *entry.commands, *entry.errors])
            is_clean = len(whole) <= LONG and self._mask(whole) == whole
            reason = f'{found.kind} "{one_line(found.words, 120)}"' if is_clean else found.kind
            layer, text = self._layers[at], masked_excerpt(entry.content, header, weights, self._mask)
            notes = self._notes(entry, layer)
            matches.append(Match(entry, found.score, excerpt=text, notes=notes, layer=layer.name, reasons=(reason,)))
        return matches

    def close(self) -> None:
        """Closes the scorer and the selector."""
        self._loaded = {}
        for part in (self._settings.scorer, self._settings.selector):
            if close := getattr(part, "close", None):
                close()

    def _answer(
        self,
        event: str,
        text: str,
        limit: int,
        accept: Accept | None,
        trace: Observer | None,
        decide: Callable[[Judge], list[Ruling]],
        shown: Collection[str] = (),
    ) -> Recollection:
        if not isinstance(text, str) or not isinstance(limit, int) or limit < 0:
            raise InvalidEntry("a query is text, and its limit a whole number from 0 up")
        if trace is not None and not callable(trace):
            raise InvalidEntry("trace is a function that takes each event, such as events.append")
        started, now, settings = time.perf_counter(), self._clock(), self._settings
        has_plugins = settings.scorer is not None or settings.selector is not None
        # A file may change under us, and then we rank again, unless that means asking a scorer or a model twice.
        for _ in range(1 if has_plugins else _ATTEMPTS):
            for source in self._sources:
                source.refresh()
            inquiry = Inquiry(
                Query(text, self._sources, prompt=event == "recall"),
                self._sources,
                depth=max(limit, _PLUGIN_DEPTH) if has_plugins else limit,
                now=now.timestamp(),
                mask=self._mask,
                report=self._report,
                accept=accept,
                earlier=self._loaded,
            )
            rulings = decide(Judge(inquiry, settings.scorer, settings.threshold))
            wanted = {ruling.hit.key: ruling for ruling in rulings if ruling.reason in (*KEPT, NEAR)}
            entries = inquiry.entries(wanted)
            # Loading a file that changed since it was ranked also indexes it, ready for the next attempt.
            if all(key in entries and entries[key].revision == r.hit.candidate.revision for key, r in wanted.items()):
                break
        if has_plugins:
            self._loaded = inquiry.loaded
        found = Recollection([], [])
        for key, entry in entries.items():
            if not is_expired(entry, now):
                group = found.near if wanted[key].reason == NEAR else found.matches
                group.append(self._match(inquiry.query, wanted[key].hit, entry))
        by_words = {(match.layer, match.entry.path) for match in found.matches}
        if event == "recall" and (files := files_named(text)):
            from flyto_memory.recall.actions.action import Action

            action = Action(paths=files, root=self._layers[0].project, partial=True)
            found = _with_named(found, self._action_matches(action, limit, shown), limit)
        if trace is not None:
            by_file = [match for match in found.matches if (match.layer, match.entry.path) not in by_words]
            self._trace(trace, rulings + [Ruling(*item) for item in inquiry.left_out()], by_file)
        seconds, hits = time.perf_counter() - started, len(found.matches)
        self._report(event, "debug", query=fingerprint(text), candidates=len(rulings), hits=hits, seconds=seconds)
        return found

    def _trace(self, trace: Observer, rulings: list[Ruling], by_file: list[Match]) -> None:
        report = Reporter([trace])
        named = [{"path": match.entry.path, "layer": match.layer} for match in by_file]
        for place, match in zip(named, by_file, strict=True):
            report("candidate", "debug", **place, kept=True, reason="file", score=match.score, terms=0, evidence=None)
        for hit, reason, evidence in rulings:
            place = {"path": hit.candidate.file, "layer": self._layers[hit.source].name}
            figures = {"score": hit.score, "terms": len(hit.overlap.counts), "evidence": evidence}
            if place not in named:
                report("candidate", "debug", **place, kept=reason in KEPT, reason=reason, **figures)

    def _match(self, query: Query, hit: Hit, entry: Entry) -> Match:
        weights = {bare(form): query.weights[query.forms[form]] for form in query.forms_of(hit.overlap.counts)}
        header = " ".join([entry.description, *entry.tags]).strip() or entry.name
        layer, text = self._layers[hit.source], masked_excerpt(entry.content, header, weights, self._mask)
        notes, reasons = self._notes(entry, layer), reasons_for(entry, text, weights, self._mask)
        return Match(entry, hit.score, excerpt=text, notes=notes, layer=layer.name, reasons=reasons)

    def _notes(self, entry: Entry, layer: Layer) -> tuple[str, ...]:
        freshness = self._settings.notes
        root = layer.project
        if freshness and entry.refs and not root:
            from flyto_memory.recall.freshness.origin import root_for

            root = root_for(entry, self._layers[0].project)
        notes = list(freshness(entry, self._clock(), root)) if freshness else []
        if "\n" + CONFLICT_MARKER in "\n" + entry.content:
            notes.append("This memory holds an unresolved sync conflict: both versions are in its text.")
        return tuple(notes)


def _with_named(found: Recollection, named: list[Match], limit: int) -> Recollection:
    """Adds the memories of the files that a prompt names. Those that declare the file come first.

    One that only cites the file is a pointer when the prompt's words found something, since it is then seldom wanted.
    """
    declared = [match for match in named if match.score >= DECLARED]
    matches: dict[tuple[str | None, str | None], Match] = {}
    for match in (*declared, *(found.matches or named)):
        if len(matches) < limit:
            matches.setdefault((match.layer, match.entry.path), match)
    near = {(match.layer, match.entry.path): match for match in (*found.near, *named)}
    return Recollection(list(matches.values()), [match for key, match in near.items() if key not in matches])


def _texts(name: str, values: Collection[str]) -> tuple[str, ...]:
    try:
        texts = (values,) if isinstance(values, str) else tuple(values or ())
        if all(isinstance(value, str) for value in texts):
            return texts
    except TypeError:
        pass
    raise InvalidEntry(f"{name} is a list of text")
