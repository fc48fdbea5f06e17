"""Decides which candidates a search or a prompt gets, and keeps the reason for each."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from flyto_memory.recall.candidates import Inquiry, Scores
from flyto_memory.recall.ranking import FINALISTS, Hit, Key
from flyto_memory.recall.silence import ENOUGH, NEARLY, NEARLY_BESIDE, is_lone, weigh
from flyto_memory.recall.text.small_talk import is_acknowledgement, is_small_talk

if TYPE_CHECKING:
    from flyto_memory.recall.plugins.scorers import RelevanceScorer

KEPT = ("match", "selected")
NEAR = "near_miss"


class Ruling(NamedTuple):
    """What becomes of one hit. `reason` is the word that a trace shows; those in KEPT are returned."""

    hit: Hit
    reason: str
    evidence: float | None = None


class Judge:
    """Rules on the hits of one inquiry. The scorer runs at most once: `ranking` is None until something needs it."""

    def __init__(self, inquiry: Inquiry, scorer: RelevanceScorer | None, threshold: float) -> None:
        self.inquiry, self._scorer, self._threshold = inquiry, scorer, threshold
        self._scores = Scores({}, {})
        self.ranking: list[Hit] | None = None

    def _ranked(self) -> list[Hit]:
        if self.ranking is None:
            self.ranking = self.inquiry.hits
            if self._scorer is not None:
                from flyto_memory.recall.plugins.scorers import scores_of

                if (scores := scores_of(self._scorer, self.inquiry)) is not None:
                    self._scores, self.ranking = scores, self.inquiry.rescored(scores)
        return self.ranking

    def search(self, limit: int, min_score: float) -> list[Ruling]:
        return [
            Ruling(hit, "low_score" if hit.score < min_score else "match" if position < limit else "over_limit")
            for position, hit in enumerate(self._ranked())
        ] + self._zeroed()

    def _gated(self) -> list[Ruling]:
        """Applies the silence gate, also to memories already shown: without the best hit, weak ones would pass."""
        inquiry, ranked = self.inquiry, self._ranked()
        query = inquiry.query
        idle = bool(ranked) and is_small_talk(query.text, query.language, is_english=query.is_english)
        evidence = {} if idle else weigh(inquiry.query, inquiry.hits + ranked[:FINALISTS], self._scores.similarity)
        outside = self._scores.outside
        trusted = outside if outside and not is_acknowledgement(inquiry.query.text) else {}
        rulings = []
        for hit in ranked:
            found = evidence.get(hit.key, 0.0)
            # The outside score must reach the threshold by itself: the gate has already weighed BM25's words.
            if hit.key in trusted and min(hit.score, trusted[hit.key]) >= self._threshold:
                found = max(found, ENOUGH)
            reason = "match" if found >= ENOUGH else "small_talk" if idle else "weak_evidence"
            rulings.append(Ruling(hit, reason, None if idle else found))
        return rulings + self._zeroed()

    def _zeroed(self) -> list[Ruling]:
        """The hits that share words with the query but that the scorer gave 0."""
        ranked = {hit.key for hit in self._ranked()}
        return [Ruling(hit._replace(score=0.0), "zero_score") for hit in self.inquiry.hits if hit.key not in ranked]

    def relevant(self) -> list[Key]:
        """The keys of the hits that pass the silence gate, best first."""
        return [ruling.hit.key for ruling in self._gated() if ruling.reason == "match"]

    def recall(self, limit: int, near: int, exclude: Collection[str]) -> list[Ruling]:
        rulings, gated = [], self._gated()
        speaks = any(ruling.reason == "match" and not is_shown(ruling.hit, exclude) for ruling in gated)
        for ruling in gated:
            reason, shown = ruling.reason, is_shown(ruling.hit, exclude)
            if reason == "match" and not shown:
                limit -= 1
                reason = reason if limit >= 0 else "over_limit"
            elif reason == "weak_evidence" and near > 0 and self._earns_pointer(ruling, speaks):
                # One already shown uses up its place, so that a repeated prompt does not dig ever deeper.
                near -= 1
                reason = NEAR
            rulings.append(ruling._replace(reason="already_shown" if shown else reason))
        return rulings

    def _earns_pointer(self, ruling: Ruling, speaks: bool) -> bool:
        """A pointer costs a line beside a memory that is shown, but on its own it breaks the silence."""
        hit, evidence = ruling.hit, ruling.evidence or 0.0
        if speaks:
            return evidence >= NEARLY_BESIDE
        return evidence >= NEARLY and (
            hit.key in self._scores.similarity or not is_lone(self.inquiry.query, hit.overlap)
        )


def is_shown(hit: Hit, exclude: Collection[str]) -> bool:
    return hit.candidate.file in exclude or hit.candidate.revision in exclude
