"""Erases everything in a store as one batch, so that a sync carries the erasure to the other machines."""

from __future__ import annotations

from flyto_memory.core.changes import Put
from flyto_memory.core.errors import ReadOnly
from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.core.names import ARCHIVE, INDEX, TYPES
from flyto_memory.folder import journal
from flyto_memory.folder.history import HISTORY, list_state
from flyto_memory.folder.paths import Folder
from flyto_memory.folder.scan import Listing
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.gate import apply_batch

# These also hold the text and names of memories whose files had already gone, which no erasure would name.
_STATE_FOLDERS = (HISTORY, ".flyto/keys/")
_USAGE = ".flyto/usage"


def stored_paths(folder: Folder) -> list[str]:
    """The live and archived memories, readable or not, and the types."""
    return [path for under in ("", ARCHIVE, TYPES) for path in Listing(folder, under=under, shallow=True).files]


def clear_store(store: FileStore) -> int:
    """Returns the number of memories erased, live and archived."""
    if store._settings.read_only:
        raise ReadOnly("this store is read-only; nothing was changed")
    # What another server wrote since the last pull would otherwise come back.
    store.pull()
    if not store.dir.is_dir():
        return 0
    disk, folder = store._disk, store._disk.folder
    with disk.locked():
        paths = stored_paths(folder)
        page = folder.read(INDEX)
        written_by_hand = [INDEX] if page and hand_bytes(page.data) else []
        receipt = apply_batch(disk, [Put(path, None, erase=True) for path in paths + written_by_hand], action="clear")
        state = [under + name for under in _STATE_FOLDERS for name in list_state(folder, under)]
        journal.commit(folder, dict.fromkeys([*state, _USAGE]), {})
        disk.cache.scrub()
    store._after_write(receipt)
    return sum(not path.startswith(TYPES) for path in paths)
