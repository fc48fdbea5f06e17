"""Turns a folder's settings into the options of its store."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING, Any

from flyto_memory.config.file import Config
from flyto_memory.core.errors import ConfigError
from flyto_memory.folder.paths import flyto_home
from flyto_memory.recall.engine import THRESHOLD
from flyto_memory.stores.options import (
    Option,
    with_freshness,
    with_project,
    with_read_only,
    with_secret_guard,
    with_strict_symlinks,
)

if TYPE_CHECKING:
    from flyto_memory.core.authors import Author
    from flyto_memory.core.model import Model
    from flyto_memory.recall.plugins.scorers import RelevanceScorer
    from flyto_memory.recall.plugins.selectors import MemorySelector
    from flyto_memory.stores.options import Settings


def store_options(config: Config) -> list[Option]:
    """The options for secrets, the store, freshness and recall."""
    switches = {"read_only": with_read_only, "strict_symlinks": with_strict_symlinks}
    chosen = [option() for key, option in switches.items() if config["store"].get(key)]
    return [with_secret_guard(**config["secrets"]), *chosen, *_freshness(config), *_recall(config), _signed]


def _signed(settings: Settings) -> Settings:
    """Makes the history name the person and the machine. Git is asked once, at the first write."""

    @cache
    def signer(where: str) -> Author:
        from flyto_memory.folder.git import own_identity

        return own_identity(where)

    return settings._replace(signer=signer)


def _freshness(config: Config) -> list[Option]:
    table = dict(config["freshness"])
    enabled, project = table.pop("enabled", True), table.pop("project", None)
    chosen = [with_freshness(**table)] if enabled else []
    if project:
        # Only for a folder that was opened with no project, as by --dir.
        fallback = with_project(os.path.expanduser(project))
        chosen.append(lambda settings: settings if settings.project else fallback(settings))
    return chosen


def _recall(config: Config) -> list[Option]:
    table = config["recall"]
    scorer, selector = table.get("scorer", "bm25"), table.get("selector", "relevant")
    if scorer == "bm25" and selector == "relevant":
        return []
    from flyto_memory.recall.plugins.scorers import CompositeScorer
    from flyto_memory.recall.plugins.selectors import SelectorChain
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
        from flyto_memory.recall.plugins.embedding_scorer import DEFAULT_MODEL, EmbeddingScorer

        model = table.get("embedding_model", DEFAULT_MODEL)
        return EmbeddingScorer(flyto_home(model) if model.startswith(".") else model)
    if name == "external":
        from flyto_memory.recall.plugins.external_scorer import ExternalScorer

        if "external_command" not in table:
            raise ConfigError('the external scorer needs recall.external_command, such as ["python3", "~/scorer.py"]')
        argv = [os.path.expanduser(argument) for argument in table["external_command"]]
        timeout = {"timeout": table["external_timeout"]} if "external_timeout" in table else {}
        # A relative path must not find a script in whatever repository the user happens to be in.
        return ExternalScorer(argv, cwd=flyto_home(), **timeout)
    from flyto_memory.recall.plugins.scorers import BM25Scorer, SubstringScorer, TextScorer

    return BM25Scorer() if name == "bm25" else TextScorer() if name == "text" else SubstringScorer()


def _selector(name: str, config: Config) -> MemorySelector:
    from flyto_memory.recall.plugins.selectors import RecentSelector, RelevantSelector, TagSelector

    table = config["recall"]
    if name == "ai":
        from flyto_memory.recall.plugins.ai_selector import DEFAULT_SECONDS, AIMemorySelector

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
    """The AI selector's model. It is built at each call, so that a mistake in [model] never blocks a save."""

    def ask(system: str, user: str) -> str:
        from flyto_memory.editor.models.backends import ModelError
        from flyto_memory.recall.plugins.call_context import PartFailed
        from flyto_memory.workspace.models import build_model

        try:
            model = build_model(config, timeout=min(seconds, config["model"].get("timeout", seconds)))
            if model is None:
                raise PartFailed("the ai selector needs a model; set model.command or model.provider")
            return model(system, user)
        except (ConfigError, ModelError) as error:
            # Neither quotes the prompt, and both say what to do.
            raise PartFailed(str(error)) from None

    return ask
