"""The S3 `Remote`: objects that never change in `objects/`, and one manifest that is replaced with `If-Match`."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence

from flyto_memory.core.errors import SyncError
from flyto_memory.folder.atomic import replace_file
from flyto_memory.sync.s3.bucket import Bucket

_VERSION = 1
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
        self._sent: set[str] = set()

    def fetch(self) -> str | None:
        found = self._bucket.run(lambda: self._bucket.get(_MANIFEST))
        tip = self._tip(found[0]) if found else None
        self._etag = found[1] if found else None
        return tip

    def _tip(self, data: bytes) -> str:
        where = f"{self._bucket.name}/{_MANIFEST}"
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            manifest = json.loads(data)
            if manifest["version"] > _VERSION:
                raise SyncError(f"{where} was written by a newer flyto-memory; upgrade to sync with it")
            if re.fullmatch(r"[0-9a-f]{40}", manifest["tip"]):
                return str(manifest["tip"])
        raise SyncError(f"{where} is damaged or is another program's; restore it, or choose an empty prefix")

    def load(self, ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            replies = self._bucket.map(lambda id: self._bucket.get(f"objects/{id}"), batch)
            yield from ((id, reply[0]) for id, reply in zip(batch, replies, strict=True) if reply)

    def push(self, head: str, objects: Iterator[tuple[str, bytes]], meanwhile: Callable[[], None]) -> bool:
        self._check_server()
        unsent = (item for item in objects if item[0] not in self._sent)
        while batch := list(itertools.islice(unsent, _BATCH)):
            self._bucket.map(lambda item: self._bucket.put(f"objects/{item[0]}", item[1]), batch)
            self._sent.update(id for id, _ in batch)
        manifest = json.dumps({"version": _VERSION, "tip": head}).encode()
        condition = {"IfMatch": self._etag} if self._etag else {"IfNoneMatch": "*"}
        etag = self._bucket.run(lambda: self._bucket.put(_MANIFEST, manifest, **condition))
        self._etag = etag or self._etag
        return etag is not None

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
