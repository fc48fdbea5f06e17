"""Writes one file durably, and words the error when the disk refuses."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterator

from flyto_memory.core.entry import File
from flyto_memory.core.errors import FlytoMemoryError, StorageError
from flyto_memory.folder.paths import BINARY, make_folders, sync_folder


@contextlib.contextmanager
def storage_errors(action: str, comfort: str) -> Iterator[None]:
    """Turns an OSError into a StorageError that says what could not be done, and what is still safe."""
    try:
        yield
    except FlytoMemoryError:
        raise
    except OSError as error:
        raise StorageError(f"cannot {action}: {error.strerror or error}; {comfort}") from error


def write_new(path: str, file: File) -> None:
    """Creates `path`, which must not exist, and returns once its bytes are on the disk."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o666 if file.mode is None else 0o600)
    try:
        rest = memoryview(file.data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if file.mode is not None:
            os.chmod(descriptor if os.chmod in os.supports_fd else path, file.mode)
        # The kernel's own stamp moves in ticks, which would leave two quick saves in no order.
        moment = time.time_ns() if file.mtime_ns is None else file.mtime_ns
        os.utime(descriptor if os.utime in os.supports_fd else path, ns=(moment, moment))
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: str, data: bytes, mode: int | None = None) -> None:
    """Replaces a settings or state file in one step. It keeps its mode, and a link to it stays a link."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    make_folders(folder)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    temporary = os.path.join(folder, f".{os.urandom(6).hex()}.tmp")
    try:
        write_new(temporary, File(data, None, mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    sync_folder(folder)
