"""The [recall] table: the scorers and the selectors."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from flyto_memory.config.file import Config
from flyto_memory.config.schema import COUNT, NUMBER, TEXT, TEXTS, Kind
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.home import flyto_home
from flyto_memory.recall.engine import THRESHOLD
from flyto_memory.stores.options import Option

if TYPE_CHECKING:
    from flyto_memory.core.model import Model
    from flyto_memory.recall.scorers import RelevanceScorer
    from flyto_memory.recall.selectors import MemorySelector

_SCORERS = ("bm25", "semantic", "text", "substring", "external")
_SELECTORS = ("pinned", "tags", "recent", "relevant", "ai")
_SECONDS = Kind("a number of seconds above 0", lambda value: NUMBER.accepts(value) and value > 0)


def _is_scorer(value: object) -> bool:
    if isinstance(value, dict):
        return value.keys() <= set(_SCORERS) and all(map(NUMBER.accepts, value.values())) and any(value.values())
    return value in _SCORERS


KEYS = {
    "scorer": Kind(f"one of {', '.join(_SCORERS)}, or a table that gives some of them weights", _is_scorer),
    "threshold": Kind("a number from 0 to 1", lambda value: NUMBER.accepts(value) and value <= 1),
    "embedding_model": TEXT,
    "external_command": Kind(
        'a list of text, such as ["python3", "~/scorer.py"]', lambda value: TEXTS.accepts(value) and bool(value)
    ),
    "external_timeout": _SECONDS,
    "selector": Kind(
        f"one of {', '.join(_SELECTORS)}, or a list of them",
        lambda value: all(stage in _SELECTORS for stage in (value if isinstance(value, list) else [value])),
    ),
    "tags": TEXTS,
    "recent": COUNT,
    "ai_timeout": _SECONDS,
}


def options(config: Config) -> list[Option]:
    table = config["recall"]
    scorer, selector = table.get("scorer", "bm25"), table.get("selector", "relevant")
    if scorer == "bm25" and selector == "relevant":
        return []
    from flyto_memory.recall.scorers import CompositeScorer
    from flyto_memory.recall.selectors import SelectorChain
    from flyto_memory.stores.recall_options import with_scorer, with_selector

    weights = scorer if isinstance(scorer, dict) else {scorer: 1}
    parts = [(_scorer(name, table), weight) for name, weight in weights.items() if weight]
    stages = [_selector(name, config) for name in (selector if isinstance(selector, list) else [selector])]
    chosen = [with_scorer(CompositeScorer(parts), threshold=table.get("threshold", THRESHOLD))]
    if stages and selector != "relevant":
        chosen.append(with_selector(stages[0] if len(stages) == 1 else SelectorChain(stages)))
    return chosen


def _scorer(name: str, table: dict[str, Any]) -> RelevanceScorer:
    if name == "semantic":
        from flyto_memory.recall.embedding_scorer import DEFAULT_MODEL, EmbeddingScorer

        model = table.get("embedding_model", DEFAULT_MODEL)
        return EmbeddingScorer(flyto_home(model) if model.startswith(".") else model)
    if name == "external":
        from flyto_memory.recall.external_scorer import ExternalScorer

        if "external_command" not in table:
            raise ConfigError('the external scorer needs recall.external_command, such as ["python3", "~/scorer.py"]')
        argv = [os.path.expanduser(argument) for argument in table["external_command"]]
        timeout = {"timeout": table["external_timeout"]} if "external_timeout" in table else {}
        # A relative path must not find a script in whatever repository the user happens to be in.
        return ExternalScorer(argv, cwd=flyto_home(), **timeout)
    from flyto_memory.recall.scorers import BM25Scorer, SubstringScorer, TextScorer

    return BM25Scorer() if name == "bm25" else TextScorer() if name == "text" else SubstringScorer()


def _selector(name: str, config: Config) -> MemorySelector:
    from flyto_memory.recall.selectors import RecentSelector, RelevantSelector, TagSelector

    table = config["recall"]
    if name == "ai":
        from flyto_memory.recall.ai_selector import DEFAULT_SECONDS, AIMemorySelector

        seconds = table.get("ai_timeout", DEFAULT_SECONDS)
        # The model gives up first, so that it can end its command before this process exits.
        return AIMemorySelector(_model(config, seconds), timeout=seconds + 1)
    if name == "tags":
        if not table.get("tags"):
            raise ConfigError('the tags selector needs recall.tags, such as ["rules"]')
        return TagSelector(*table["tags"])
    if name == "recent":
        return RecentSelector(limit=table.get("recent", 1))
    return TagSelector() if name == "pinned" else RelevantSelector()


def _model(config: Config, seconds: float) -> Model:
    """Built at the call, so that a slip in [model] costs a warning on recall and never blocks a save."""

    def ask(system: str, user: str) -> str:
        from flyto_memory.config.model import build_model
        from flyto_memory.editor.models import ModelError
        from flyto_memory.recall.surroundings import PartFailed

        try:
            model = build_model(config, timeout=min(seconds, config["model"].get("timeout", seconds)))
            if model is None:
                raise PartFailed("the ai selector needs a model; set model.command or model.provider")
            return model(system, user)
        except (ConfigError, ModelError) as error:
            # Neither quotes the prompt, and both say what to do.
            raise PartFailed(str(error)) from None

    return ask
