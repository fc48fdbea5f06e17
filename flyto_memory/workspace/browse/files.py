"""Reads and saves a stored file whole, for what a form cannot mend: a broken header, a type, or MEMORY.md."""

from __future__ import annotations

from flyto_memory.core.changes import Put, Receipt
from flyto_memory.core.encoding import decode, encode
from flyto_memory.core.entry import Entry, revision_of
from flyto_memory.core.errors import NotFound
from flyto_memory.core.markdown.header_writer import open_for_edit
from flyto_memory.core.memory_md.block import hand_bytes
from flyto_memory.core.names import MEMORY_MD, is_stored
from flyto_memory.stores.backend import WriteRequest
from flyto_memory.stores.file.store import FileStore
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.edit import save_edit


def read_file(store: FileStore, path: str) -> bytes:
    """The file's bytes. Of MEMORY.md, only what was written by hand."""
    file = inner(store).disk.read(path) if is_stored(path) else None
    if file is None and path == MEMORY_MD:
        return b""
    if file is None:
        raise NotFound(f"there is no file {path}; it may have been renamed, archived or deleted")
    return hand_bytes(file.data) if path == MEMORY_MD else file.data


def revision_in(data: bytes) -> str:
    """What a write expects of these bytes from `read_file`."""
    return revision_of(data) if data else ""


def save_file(store: FileStore, path: str, text: str, revision: str) -> Receipt:
    """Saves `text` in the file's own encoding and line endings, if it still has that `revision`."""
    old = read_file(store, path)
    open_for_edit(path, old)
    form = decode(old)[1]
    new = encode(text.replace("\r\n", "\n").replace("\n", form.eol), form)
    if path == MEMORY_MD:
        return inner(store).write(WriteRequest([Put(path, new or None, expect=revision)], action="edit"))
    return save_edit(store, Entry(path, path=path, revision=revision or revision_of(b"")), old, new) or Receipt()
