"""`--layer`, and how a command finds a memory among the layers and says where it is."""

from __future__ import annotations

import click

from flyto_memory.cli.session import Session
from flyto_memory.core.entry import Entry
from flyto_memory.core.errors import NotFound
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.layers.stack import LAYERS, SHARED, shared_error

layer_option = click.option("--layer", type=click.Choice(LAYERS, case_sensitive=False), help="Use this layer alone.")


def store_for(session: Session, layer: str | None) -> OwnStore:
    workspace = session.existing()
    return workspace.layer(layer) if layer else workspace.store


def located(session: Session, name: str, layer: str | None) -> tuple[str, Entry]:
    """A memory and its layer. An expired one is found too, unless it would hide one that is not."""
    store = store_for(session, layer)
    entry = store.get(name) or store.get(name, include_expired=True)
    if layer is None:
        entry = entry or session.entry(name)
        return session.workspace.layered.layer_of(entry) or "project", entry
    if entry is None:
        raise NotFound(f'the {layer} layer has no memory named "{name}"; flyto-memory list --layer {layer} shows them')
    return layer, entry


def changeable(session: Session, name: str, layer: str | None) -> tuple[str, Entry]:
    """Like `located`. A change that reaches other people is made only when `--layer` asks for it."""
    holder, entry = located(session, name, layer)
    if holder in SHARED and layer is None:
        raise shared_error(holder, entry.name)
    return holder, entry


def where(entry: Entry, layer: str | None) -> str:
    return f'"{entry.name}" ({entry.path}' + (")" if layer in (None, "project") else f", {layer} layer)")
