"""Decides which candidates a search or a prompt gets, and keeps the reason for each."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from flyto_memory.recall.candidates import Inquiry, Scores
from flyto_memory.recall.ranking import FINALISTS, Hit, Key
from flyto_memory.recall.silence import ENOUGH, NEARLY, weigh
from flyto_memory.recall.text.small_talk import is_acknowledgement, is_small_talk

if TYPE_CHECKING:
    from flyto_memory.recall.plugins.scorers import RelevanceScorer
    from flyto_memory.recall.plugins.selectors import MemorySelector

KEPT = ("match", "selected")
NEAR = "near_miss"


class Verdict(NamedTuple):
    hit: Hit
    reason: str
    evidence: float | None = None


class Judge:
    """Runs the scorer at most once, and not at all for a selector that does without it."""

    def __init__(self, inquiry: Inquiry, scorer: RelevanceScorer | None, threshold: float) -> None:
        self._inquiry, self._scorer, self._threshold = inquiry, scorer, threshold
        self._scores = Scores({}, {})
        self._ranking: list[Hit] | None = None

    def _ranked(self) -> list[Hit]:
        if self._ranking is None:
            self._ranking = self._inquiry.hits
            if self._scorer is not None:
                from flyto_memory.recall.plugins.scorers import scores_of

                if (scores := scores_of(self._scorer, self._inquiry)) is not None:
                    self._scores, self._ranking = scores, self._inquiry.rescored(scores)
        return self._ranking

    def search(self, limit: int, min_score: float) -> list[Verdict]:
        return [
            Verdict(hit, "low_score" if hit.score < min_score else "match" if position < limit else "over_limit")
            for position, hit in enumerate(self._ranked())
        ] + self._zeroed()

    def _gated(self) -> list[Verdict]:
        """The gate sees the memories already shown too, or hiding the best hit would let weak ones through."""
        inquiry, ranked = self._inquiry, self._ranked()
        idle = bool(ranked) and is_small_talk(inquiry.query.text)
        evidence = {} if idle else weigh(inquiry.query, inquiry.hits + ranked[:FINALISTS], self._scores.similarity)
        outside = self._scores.outside
        trusted = outside if outside and not is_acknowledgement(inquiry.query.text) else {}
        verdicts = []
        for hit in ranked:
            found = evidence.get(hit.key, 0.0)
            # In a composite, BM25's share must not carry a hit past the gate that has just weighed the same words.
            if hit.key in trusted and min(hit.score, trusted[hit.key]) >= self._threshold:
                found = max(found, ENOUGH)
            reason = "match" if found >= ENOUGH else "small_talk" if idle else "weak_evidence"
            verdicts.append(Verdict(hit, reason, None if idle else found))
        return verdicts + self._zeroed()

    def _zeroed(self) -> list[Verdict]:
        """Those that share words with the query, and that the scorer left out."""
        ranked = {hit.key for hit in self._ranked()}
        return [Verdict(hit._replace(score=0.0), "zero_score") for hit in self._inquiry.hits if hit.key not in ranked]

    def relevant(self) -> list[Key]:
        """All that pass the gate, best first."""
        return [verdict.hit.key for verdict in self._gated() if verdict.reason == "match"]

    def recall(self, limit: int, near: int, exclude: Collection[str]) -> list[Verdict]:
        verdicts = []
        for verdict in self._gated():
            reason, shown = verdict.reason, _is_shown(verdict.hit, exclude)
            if reason == "match" and not shown:
                limit -= 1
                reason = reason if limit >= 0 else "over_limit"
            elif reason == "weak_evidence" and near > 0 and (verdict.evidence or 0.0) >= NEARLY:
                # One already shown uses up its place, so that a repeated prompt does not dig ever deeper.
                near -= 1
                reason = NEAR
            verdicts.append(verdict._replace(reason="already_shown" if shown else reason))
        return verdicts

    def select(
        self, selector: MemorySelector, limit: int, exclude: Collection[str], recent_tools: Sequence[str]
    ) -> list[Verdict] | None:
        """None when the selector fails."""
        from flyto_memory.recall.plugins.selectors import selection_of

        everything = self._inquiry.everything()
        offered = [key for key, hit in everything.items() if not _is_shown(hit, exclude)]
        chosen = selection_of(selector, self._inquiry, offered, limit, recent_tools, self.relevant)
        if chosen is None:
            return None
        # Only a scorer that has run already has a say in the scores.
        scored = {hit.key: hit for hit in self._ranking or ()}
        return [Verdict(scored.get(key, everything[key]), "selected") for key in chosen] + [
            Verdict(hit, "already_shown" if _is_shown(hit, exclude) else "not_selected")
            for key, hit in everything.items()
            if key not in chosen
        ]


def _is_shown(hit: Hit, exclude: Collection[str]) -> bool:
    return hit.candidate.path in exclude or hit.candidate.revision in exclude
