"""Builds one index for a model from several layers, within the limits of a single MEMORY.md."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from unicodedata import normalize

from flyto_memory.core.memory_md.block import WHOLE, Room
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.memory_md import index_text


def layered_index_text(layers: Mapping[str, BaseStore], *, without: Collection[str] = ()) -> str:
    """The layers in `without` are not listed, but still hide their namesakes."""
    hidden = _hidden(layers)

    def read(name: str, room: Room) -> str:
        backend = layers[name]._backend

        def text() -> str:
            backend.refresh()
            return index_text(backend, hidden=hidden[name], room=room)

        return backend.consistently(text)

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


def _hidden(layers: Mapping[str, BaseStore]) -> dict[str, set[str]]:
    """For each layer, the paths of the memories that a nearer one hides."""
    if len(layers) == 1:
        return {name: set() for name in layers}
    hidden, taken = {}, set[str]()
    for name, store in layers.items():
        names = _names(store)
        hidden[name] = {path for path, text in names.items() if text in taken}
        taken.update(names.values())
    return hidden


def _names(store: BaseStore) -> dict[str, str]:
    store._backend.refresh()
    rows = store._backend.query(lambda index: index.newest("path, name", store._settings.now().timestamp()))
    return {path: normalize("NFC", name) for path, name in rows}


def _shares(wanted: Mapping[str, int], total: int) -> dict[str, int]:
    """Equal shares, with what a small layer does not need going to the larger ones."""
    shares = {}
    for position, name in enumerate(sorted(wanted, key=wanted.__getitem__)):
        shares[name] = total // (len(wanted) - position)
        total -= min(shares[name], wanted[name])
    return shares
