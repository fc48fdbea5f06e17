"""Builds one MEMORY.md for a model from several layers, within the limits of a single one."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from flyto_memory.core.memory_md.block import WHOLE, Room
from flyto_memory.recall.source import hidden_names
from flyto_memory.stores.backend import Backend
from flyto_memory.stores.base import OwnStore
from flyto_memory.stores.inner import inner
from flyto_memory.stores.memory_md import text_for_model


def layered_memory_md(layers: Mapping[str, OwnStore], *, without: Collection[str] = ()) -> str:
    """The layers in `without` are not listed, but still hide their namesakes."""
    backends = {name: inner(store).backend for name, store in layers.items()}
    hidden = _hidden(backends)

    def read(name: str, room: Room) -> str:
        return text_for_model(backends[name], hidden=hidden[name], room=room, fresh=True)

    texts = {name: text for name in layers if name not in without and (text := read(name, WHOLE)).strip()}
    if texts.keys() <= {"project"}:
        return texts.get("project", "")
    headings = {name: f"# From the {name} layer\n" for name in texts}
    lines = _shares({name: text.count("\n") for name, text in texts.items()}, WHOLE.lines - len(texts))
    sizes = _shares(
        {name: len(text.encode()) for name, text in texts.items()}, WHOLE.size - sum(map(len, headings.values()))
    )
    for name, text in texts.items():
        if text.count("\n") > lines[name] or len(text.encode()) > sizes[name]:
            # Built again rather than cut, so that it is the pinned and the newest that stay.
            texts[name] = read(name, Room(lines[name], sizes[name]))
    return "".join(headings[name] + text for name, text in texts.items())


def _hidden(backends: Mapping[str, Backend]) -> dict[str, set[str]]:
    """Brings each layer's index up to date, and gives the paths in it that a nearer layer hides."""
    hidden, now = {}, backends["project"].settings.now().timestamp()
    for at, (layer, backend) in enumerate(backends.items()):
        backend.refresh()
        rows = backend.query(lambda index: index.newest("path, name", now)) if at else []
        names = hidden_names([*backends.values()][:at], [name for _, name in rows], now)
        hidden[layer] = {path for path, name in rows if name in names}
    return hidden


def _shares(wanted: Mapping[str, int], total: int) -> dict[str, int]:
    """Equal shares, with what a small layer does not need going to the larger ones."""
    shares = {}
    for position, name in enumerate(sorted(wanted, key=wanted.__getitem__)):
        shares[name] = total // (len(wanted) - position)
        total -= min(shares[name], wanted[name])
    return shares
