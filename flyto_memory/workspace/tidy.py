"""Plans and applies a tidy of one layer, with the model that the user's config names."""

from __future__ import annotations

from flyto_memory.config.file import load_config, same_folder
from flyto_memory.core.changes import Receipt
from flyto_memory.core.errors import ConfigError, FlytoMemoryError, GuardRejected
from flyto_memory.editor.tidy.cues import CuePlan
from flyto_memory.editor.tidy.groups import choose_groups
from flyto_memory.editor.tidy.plan import is_due, tidy
from flyto_memory.editor.tidy.state import KeptReplies, forget_replies
from flyto_memory.stores.inner import inner
from flyto_memory.stores.layers.stack import SHARED
from flyto_memory.workspace.care.findings import has_findings
from flyto_memory.workspace.models import build_model
from flyto_memory.workspace.workspace import Workspace


class TidyRun:
    """Makes a `plan`, which the caller shows before calling `finish`. `command` overrides the configured model."""

    def __init__(self, workspace: Workspace, layer: str, *, apply: bool, command: str | None, no_model: bool) -> None:
        store, config = workspace.layer(layer), workspace.config_of(workspace.folders[layer])
        wanted = command is not None or (not no_model and config["tidy"].get("use_model", True))
        model = build_model(config, command=command) if wanted else None
        identity = repr(command or config["model"])
        self._apply, self._folder = apply, inner(store).folder
        self._replies = KeptReplies(self._folder, model, identity, reuse=apply) if model else None
        self.plan = tidy(store, model=self._replies, shared=_is_shared(str(store.dir)))

    def finish(self) -> Receipt | None:
        """Applies the plan. A preview returns None, and keeps the model's replies for the run that applies it."""
        if self.plan.refusal:
            raise GuardRejected(self.plan.refusal)
        if self.plan.steps and not self._apply:
            if self._replies:
                self._replies.keep()
            return None
        # An empty plan counts as a run, or status would go on asking for one.
        receipt = self.plan.apply()
        forget_replies(self._folder)
        if self.plan.rejected and not self.plan.steps:
            raise FlytoMemoryError(
                "all that the model answered was refused, so nothing changed; --no-model tidies without"
            )
        return receipt


class CueRun:
    """Has the model write a `plan` of cues, which the caller shows before calling `finish`."""

    def __init__(self, workspace: Workspace, layer: str, *, apply: bool, command: str | None) -> None:
        store, config = workspace.layer(layer), workspace.config_of(workspace.folders[layer])
        inner(store).settings.check_writable()
        if (model := build_model(config, command=command)) is None:
            raise ConfigError(
                "no model is configured; give --model-cmd, or have your own agent write the cues: it has them as the "
                "prompt add-cues, which flyto-memory tidy --cues --no-model also prints"
            )
        self._apply, self._folder = apply, inner(store).folder
        self._replies = KeptReplies(self._folder, model, repr(command or config["model"]), reuse=apply)
        self.plan = CuePlan(store, self._replies)

    def finish(self) -> Receipt | None:
        """Applies the plan. A preview returns None, and keeps the model's replies for the run that applies it."""
        if self.plan.waiting and not self.plan.cues:
            forget_replies(self._folder)
            raise FlytoMemoryError("the model gave no usable cues, so nothing changed; try another model")
        if self.plan.cues and not self._apply:
            self._replies.keep()
            return None
        receipt = self.plan.apply()
        forget_replies(self._folder)
        return receipt


def is_worth_running(workspace: Workspace) -> bool:
    """Whether a tidy of the project is due, and would also have something to say or to show to its model."""
    store, config = workspace.own, workspace.config
    if not is_due(store):
        return False
    if has_findings(workspace):
        return True
    try:
        if tidy(store, shared=_is_shared(str(store.dir))).steps:
            return True
        has_model = config["tidy"].get("use_model", True) and build_model(config)
    except FlytoMemoryError:
        # Tidy would say why it cannot run.
        return True
    return bool(has_model and choose_groups(store, store.list(), {}))


def _is_shared(folder: str) -> bool:
    """Whether the folder is said to be a team's, or is the team or org layer of any project."""
    config = load_config(folder)
    others = (load_config(project)["layers"].get(name) for project in [None, *config.folders] for name in SHARED)
    return config["tidy"].get("shared") or any(other and same_folder(other, folder) for other in others)
