"""The functional options that change how a store ranks and chooses memories."""

from __future__ import annotations

from flyto_memory.core.errors import ConfigError
from flyto_memory.recall.engine import THRESHOLD
from flyto_memory.recall.plugins.scorers import RelevanceScorer, checked_scorer
from flyto_memory.recall.plugins.selectors import MemorySelector, checked_selector
from flyto_memory.stores.options import Option


def with_scorer(scorer: RelevanceScorer, *, threshold: float = THRESHOLD) -> Option:
    """Ranks with `scorer` instead of BM25.

    The silence gate cannot weigh what a scorer of your own knows, so a score of `threshold` or more passes it.
    """
    checked_scorer(scorer)
    if not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        raise ConfigError(f"a scorer's threshold is a number from 0 to 1, not {threshold!r}")
    return lambda settings: settings._replace(recall=settings.recall._replace(scorer=scorer, threshold=threshold))


def with_selector(selector: MemorySelector) -> Option:
    """Lets `selector` decide what `find_relevant` returns. When it fails, the scorer and the gate decide."""
    checked_selector(selector)
    return lambda settings: settings._replace(recall=settings.recall._replace(selector=selector))
