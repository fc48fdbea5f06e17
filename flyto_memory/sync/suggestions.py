"""The team and org layers that a branch suggests, in `.flyto-sync/layers`. Anyone who can push can write that file."""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import NamedTuple

from flyto_memory.core.errors import SyncError
from flyto_memory.folder.state import parse_json, read_json, write_json
from flyto_memory.sync.commits import records
from flyto_memory.sync.commits.objects import Objects, Tree, is_plain, place
from flyto_memory.sync.engine.run import Engine
from flyto_memory.sync.remote import without_credentials

_LAYERS = records.ROOT + "layers"
_NAMES = ("team", "org")
# No remote helper (`ext::`), relative path or option, and nothing that a terminal or a prompt could misread.
_URL = r"(?:(?:https?|ssh|git|file|s3)://|\w[\w.-]*(?:@\w[\w.-]*)?:(?!:|//)|/)[\w.@:/\\~%+=,\[\]-]{1,300}"
_BRANCH = r"\w[\w./-]{0,200}"
_TRIES = 5


class Suggestion(NamedTuple):
    url: str
    branch: str | None
    read_only: bool

    def __str__(self) -> str:
        words = [self.branch and f"branch {self.branch}", "read-only" if self.read_only else None]
        return self.url + (f" ({', '.join(filter(None, words))})" if any(words) else "")

    @property
    def is_sound(self) -> bool:
        plain = re.fullmatch(_URL, self.url, re.ASCII) and self.url == without_credentials(self.url)
        return bool(plain and (self.branch is None or re.fullmatch(_BRANCH, self.branch, re.ASCII)))


def suggested(engine: Engine) -> dict[str, Suggestion]:
    """What the branch suggested at the last sync, by layer. It reads one small file."""
    return _parsed(read_json(_note(engine)).get("layers"))


def take_note(engine: Engine) -> None:
    """Keeps what a shared branch suggests now, for `suggested`. It uses git only if the branch has moved."""
    with contextlib.suppress(SyncError, OSError):
        state = engine.files.load()
        if state.shared and state.tip and read_json(_note(engine)).get("tip") != state.tip:
            with engine.session() as (replica, _):
                objects = replica.objects
                held = _read(objects, objects.tree(state.tip)) if objects.has_path(state.tip, _LAYERS) else {}
            write_json(_note(engine), {"tip": state.tip, "layers": held}, durable=False)


def suggest(engine: Engine, name: str, layer: Suggestion | None) -> bool:
    """Writes a suggestion to the branch, or with None takes it off. Returns whether that changed the branch."""
    with engine.session() as (replica, remote):
        for _ in range(_TRIES):
            objects, tip = replica.objects, remote.fetch()
            if records.FORMAT not in (tree := objects.tree(tip)) or not tip:
                raise SyncError(f"{engine.name} holds no memories yet; run flyto-memory sync first")
            held = _read(objects, tree)
            wanted = {key: value for key, value in {**held, name: layer and layer._asdict()}.items() if value}
            if wanted == held:
                return False
            place(tree, _LAYERS, objects.write(json.dumps(wanted, indent=1).encode() + b"\n") if wanted else None)
            subject = f"{'Suggest' if layer else 'Stop suggesting'} the {name} layer"
            objects.created.clear()
            head = objects.write_commit(tree, [_LAYERS], [tip], engine.target.author, subject)
            if remote.push(head, objects.export(tip, head), lambda: None):
                return True
    raise SyncError(f"others kept pushing to {engine.name}; try again")


def _note(engine: Engine) -> str:
    return os.path.join(engine.files.directory, "suggested.json")


def _read(objects: Objects, tree: Tree) -> dict[str, object]:
    blob = tree.get(_LAYERS, " ")
    held = _parsed(parse_json(objects.read(blob))) if is_plain(blob) else {}
    return {name: layer._asdict() for name, layer in held.items()}


def _parsed(values: object) -> dict[str, Suggestion]:
    found = {}
    for name in _NAMES:
        one = values.get(name) if isinstance(values, dict) else None
        if isinstance(one, dict) and isinstance(one.get("url"), str) and isinstance(one.get("branch"), str | None):
            found[name] = Suggestion(one["url"], one.get("branch"), bool(one.get("read_only")))
    return {name: layer for name, layer in found.items() if layer.is_sound}
