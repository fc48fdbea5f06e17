"""The S3 `Remote`: objects that never change in `objects/`, and one manifest that is replaced with `If-Match`.

A purge starts a new folder of objects, `objects-N-RANDOM/`, and the manifest names it. So the old folders can be
emptied while others push: no push that is going to succeed writes to them.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from flyto_memory.core.errors import SyncError
from flyto_memory.folder.atomic import replace_file
from flyto_memory.sync.s3.bucket import Bucket

_VERSION = 2
_FIRST = "objects"
_FOLDER = r"objects(?:-(\d{1,9})-[0-9a-f]{8})?"
_MANIFEST = "manifest.json"
_BATCH = 100  # objects held in memory at once
_WRONG_ETAG = '"' + "0" * 32 + '"'
# A condition, its value (None for the true ETag), and the fault of a server that answers it wrongly.
_PROBES = (
    ("IfMatch", _WRONG_ETAG, "ignores If-Match"),
    ("IfNoneMatch", "*", "ignores If-None-Match"),
    ("IfMatch", None, "refuses a correct If-Match"),
)


class S3Remote:
    remote_reads = True

    def __init__(self, bucket: Bucket, directory: str) -> None:
        self._bucket = bucket
        self._directory = directory
        self._etag: str | None = None
        self._folder: str | None = None
        self._sent: set[str] = set()  # the keys written for a push that has not landed

    def fetch(self) -> str | None:
        tip, self._folder, self._etag = self._manifest()
        # A purge came first, and may have emptied the old folder before these reached it.
        if strays := [key for key in self._sent if not key.startswith(f"{self._folder}/")]:
            with contextlib.suppress(SyncError):
                self._bucket.map(self._bucket.delete, strays)
            self._sent.difference_update(strays)
        return tip

    def _manifest(self) -> tuple[str | None, str, str | None]:
        """The tip, the folder of the objects, and the manifest's ETag."""
        if (found := self._bucket.run(lambda: self._bucket.get(_MANIFEST))) is None:
            return None, _FIRST, None
        where = f"{self._bucket.name}/{_MANIFEST}"
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            manifest = json.loads(found[0])
            if manifest["version"] > _VERSION:
                raise SyncError(f"{where} was written by a newer flyto-memory; upgrade to sync with it")
            tip, folder = manifest["tip"], manifest.get("objects", _FIRST)
            if re.fullmatch(r"[0-9a-f]{40}", tip) and re.fullmatch(_FOLDER, folder):
                return tip, folder, found[1]
        raise SyncError(f"{where} is damaged or is another program's; restore it, or choose an empty prefix")

    def _current(self) -> str:
        self._folder = self._folder or self._manifest()[1]
        return self._folder

    def load(self, ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        folder = self._current()
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            replies = self._bucket.map(lambda id: self._bucket.get(f"{folder}/{id}"), batch)
            if not all(replies) and self._manifest()[1] != folder:
                raise SyncError(f"{self._bucket.name} was purged during this sync; sync again")
            yield from ((id, reply[0]) for id, reply in zip(batch, replies, strict=True) if reply)

    def push(self, head: str, objects: Iterator[tuple[str, bytes]], meanwhile: Callable[[], None]) -> bool:
        return self._publish(head, objects, self._current())

    def replace(self, head: str, objects: Iterator[tuple[str, bytes]]) -> bool:
        return self._publish(head, objects, f"objects-{_number(self._current()) + 1}-{os.urandom(4).hex()}")

    def _publish(self, head: str, objects: Iterable[tuple[str, bytes]], folder: str) -> bool:
        self._check_server()
        keyed = ((f"{folder}/{id}", data) for id, data in objects)
        unsent = (item for item in keyed if item[0] not in self._sent)
        while batch := list(itertools.islice(unsent, _BATCH)):
            self._bucket.map(lambda item: self._bucket.put(*item), batch)
            self._sent.update(key for key, _ in batch)
        # Release 0.1.0 reads version 1 alone, and knows only the first folder.
        layout = {"version": 1} if folder == _FIRST else {"version": _VERSION, "objects": folder}
        manifest = json.dumps({**layout, "tip": head}).encode()
        condition = {"IfMatch": self._etag} if self._etag else {"IfNoneMatch": "*"}
        if etag := self._bucket.run(lambda: self._bucket.put(_MANIFEST, manifest, **condition)):
            self._etag, self._folder = etag, folder
            self._sent.clear()
        return etag is not None

    def sweep(self, replaced: Callable[[str], bool]) -> list[str]:
        bucket, current = self._bucket, self._current()

        def is_old(key: str) -> bool:
            found = re.fullmatch(rf"({_FOLDER})/[0-9a-f]{{40}}", key)
            # A folder with a higher number is that of a purge under way.
            return bool(found and found[1] != current and _number(found[1]) <= _number(current))

        def empty(listing: Callable[[str], list[tuple[str, str | None]]]) -> None:
            old = [item for item in bucket.run(lambda: listing(_FIRST)) if is_old(item[0])]
            bucket.map(lambda item: bucket.delete(*item), old)

        try:
            empty(bucket.keys)
        except SyncError as error:
            raise SyncError(f"{error}; removing them takes the rights to list and to delete") from None
        try:
            empty(bucket.versions)
        except SyncError:
            return ["the bucket's old versions, if it keeps any, which these credentials cannot remove; its replicas"]
        return ["replicas of the bucket"]

    def keep_only(self, ids: Collection[str]) -> None:
        """This remote keeps no objects on this machine beside the engine's."""

    def _check_server(self) -> None:
        """Checks, once for each folder and endpoint, that the server honours conditional writes; some ignore them."""
        endpoint = self._bucket.run(self._bucket.endpoint)
        passed = os.path.join(self._directory, "s3-checked-" + hashlib.sha256(endpoint.encode()).hexdigest()[:16])
        if not os.path.exists(passed):
            if fault := next(filter(None, self._bucket.map(self._probe, _PROBES)), None):
                raise SyncError(
                    f"{self._bucket.name} {fault}, so it cannot keep writers from overwriting each other; "
                    "nothing was sent. Use a server that has conditional writes"
                )
            replace_file(passed, b"")

    def _probe(self, probe: tuple[str, str | None, str]) -> str | None:
        """Tries one condition on a key of its own, since a server may take only one write a second for each."""
        (condition, wrong, fault), bucket, key = probe, self._bucket, f"probes/{os.urandom(8).hex()}"
        etag = bucket.put(key, b"first") or ""
        try:
            written = bucket.put(key, b"second", **{condition: wrong or etag})
            return fault if bool(written) == bool(wrong) else None
        finally:
            # Nothing else needs the right to delete, so a role without it only leaves a few bytes behind.
            with contextlib.suppress(Exception):
                bucket.delete(key)

    def close(self) -> None:
        """The adapter keeps its client, and its connections, for the next sync."""


def _number(folder: str) -> int:
    """How many purges came before this folder of objects."""
    return int(folder.split("-")[1]) if folder != _FIRST else 0
