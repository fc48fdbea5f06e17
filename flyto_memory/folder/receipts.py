"""The first receipt of each idempotency key, in `.flyto/keys/`. They are written through the journal."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace

from flyto_memory.core.changes import Receipt
from flyto_memory.core.entry import File, entry_from_json, entry_to_json, revision_of
from flyto_memory.folder.history import KEPT_BYTES, prune_state
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.state import KEYS, list_state, read_own

KEPT_KEYS = 5000


class Receipts:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def get(self, key: str) -> tuple[str, Receipt] | None:
        """The digest of the batch that used this key, and its receipt."""
        return self._read(_path(key))

    def put(self, key: str, digest: str, receipt: Receipt) -> dict[str, File | None]:
        return {_path(key): _to_file(digest, receipt)}

    def rewritten(self, change: Callable[[Receipt], Receipt]) -> dict[str, File | None]:
        """The writes that apply `change` to every receipt, and drop the damaged ones. The keys stay used."""
        writes: dict[str, File | None] = {}
        for name in list_state(self._folder, KEYS):
            found = self._read(KEYS + name)
            if found is None:
                writes[KEYS + name] = None
            elif (changed := change(found[1])) != found[1]:
                writes[KEYS + name] = _to_file(found[0], changed)
        return writes

    def prune(self) -> None:
        prune_state(self._folder, KEYS, KEPT_KEYS, KEPT_BYTES)

    def _read(self, path: str) -> tuple[str, Receipt] | None:
        found = read_own(self._folder, path)
        try:
            values = json.loads(found.data if found else b"")
            return values["digest"], Receipt(
                entries=tuple(map(entry_from_json, values["entries"])),
                replaced=values["replaced"],
                warnings=tuple(values["warnings"]),
                paths=tuple(values["paths"]),
                batch=values["batch"],
            )
        except (ValueError, LookupError, TypeError):
            return None


def without(receipt: Receipt, is_erased: Callable[[str, str | None], bool]) -> Receipt:
    """The receipt with no trace of some memories. `is_erased` gets a path, and the revision there if it is known."""
    entries = tuple(entry for entry in receipt.entries if not is_erased(entry.path or "", entry.revision))
    paths = tuple(path for path in receipt.paths if not is_erased(path, None))
    # A warning is free text, which may name a memory in any way, even one that its batch did not touch.
    warnings = tuple(text for text in receipt.warnings if not any(is_erased(word, None) for word in _words(text)))
    touched = (entries, paths) != (receipt.entries, receipt.paths)
    return replace(receipt, entries=entries, paths=paths, warnings=() if touched else warnings)


def _words(text: str) -> list[str]:
    return [word.strip('",;:') for word in text.split()]


def _path(key: str) -> str:
    return KEYS + revision_of(key.encode(errors="surrogatepass"))[:32]


def _to_file(digest: str, receipt: Receipt) -> File:
    values = {key: getattr(receipt, key) for key in ("replaced", "warnings", "paths", "batch")}
    entries = [entry_to_json(entry) for entry in receipt.entries]
    return File(json.dumps({"version": 1, "digest": digest, "entries": entries, **values}).encode(), None, 0o600)
