"""Builds the one model that capture, tidy and the AI selector may call."""

from __future__ import annotations

import os
from typing import Any

from flyto_memory.config.file import Config
from flyto_memory.core.errors import ConfigError
from flyto_memory.core.model import Model


def build_model(config: Config, *, command: str | None = None, timeout: float | None = None) -> Model | None:
    """The user's model, or None. `command` and `timeout` override the table's. Nothing starts before the first call."""
    table = config["model"] if command is None else {**config["model"], "provider": "command", "command": command}
    provider = table.get("provider") or ("command" if "command" in table else None)
    if provider is None and table.keys() & {"name", "base_url"}:
        raise ConfigError("model.provider is not set; run flyto-memory config set model.provider openai (or anthropic)")
    if provider in (None, "none"):
        return None
    needed = "command" if provider == "command" else "name"
    if needed not in table:
        raise ConfigError(f"the {provider} provider needs model.{needed}; run flyto-memory config set model.{needed} …")
    from flyto_memory.editor.models.backends import DEFAULT_SECONDS, AnthropicModel, CommandModel, OpenAIModel

    seconds = timeout or table.get("timeout", DEFAULT_SECONDS)
    if provider == "command":
        return CommandModel(table["command"], timeout=seconds)
    key = os.environ.get(table["api_key_env"], "").strip() if "api_key_env" in table else None
    if key == "":
        return _keyless
    arguments: dict[str, Any] = {"base_url": table.get("base_url"), "api_key": key, "timeout": seconds}
    if provider == "openai":
        return OpenAIModel(table["name"], **arguments)
    if "max_tokens" in table:
        arguments["max_tokens"] = table["max_tokens"]
    return AnthropicModel(table["name"], **arguments)


def _keyless(system: str, user: str) -> str:
    # Only the call fails, so that commands which need no model still work in a shell that lacks the variable.
    raise ConfigError("the environment variable that model.api_key_env names is not set; export the key in it")
