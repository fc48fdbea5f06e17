"""Reads and writes keys below one S3 prefix, within a deadline, and turns boto3's failures into advice."""

from __future__ import annotations

import base64
import hashlib
import random
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, TypeVar

from flyto_memory.core.errors import SyncError
from flyto_memory.sync.remote import Deadline

T = TypeVar("T")
R = TypeVar("R")

PARALLEL = 10
_LARGEST = 64 * 1024 * 1024
# 409 is a conditional write that met another in flight; NoSuchKey is an If-Match on a key that has gone.
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
# Cloudflare R2 takes one write a second for each key.
_BUSY_SECONDS = 1.0
_BAD_LOGIN = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken")


class Bucket:
    """One S3 prefix. Make each request through `run` or `map`, which add the deadline and the advice."""

    def __init__(self, client: Callable[[], Any], bucket: str, prefix: str, name: str, deadline: Deadline) -> None:
        self.name = name
        self._client = client
        self._bucket = bucket
        self._prefix = prefix
        self._deadline = deadline

    def endpoint(self) -> str:
        return str(self._client().meta.endpoint_url)

    def get(self, key: str) -> tuple[bytes, str] | None:
        """The bytes and the ETag; None when there is no such key."""
        try:
            reply = self._request("get_object", Key=self._prefix + key)
        except Exception as error:
            if _refusal(error)[0] == "NoSuchKey":
                return None
            raise
        with closing(reply["Body"]) as body:
            if reply.get("ContentLength", _LARGEST + 1) > _LARGEST or "ETag" not in reply:
                raise SyncError(f"{self.name}/{key} is not an object of ours; check the prefix and the endpoint")
            return body.read(), reply["ETag"]

    def put(self, key: str, data: bytes, **condition: str) -> str | None:
        """The new ETag; None when the condition, `IfMatch` or `IfNoneMatch`, did not hold."""
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        try:
            reply = self._request("put_object", Key=self._prefix + key, Body=data, ContentMD5=digest, **condition)
        except Exception as error:
            code, status = _refusal(error)
            if condition and (code in _LOST_RACE or status in (409, 412)):
                return None
            raise
        return str(reply["ETag"])

    def delete(self, key: str, version: str | None = None) -> None:
        self._request("delete_object", Key=self._prefix + key, **({"VersionId": version} if version else {}))

    def keys(self, start: str) -> list[tuple[str, str | None]]:
        """Each key that starts so, with None for its version."""
        return self._list("list_objects_v2", start, "Contents")

    def versions(self, start: str) -> list[tuple[str, str | None]]:
        """Each stored version of the keys that start so. A bucket with versioning keeps them after a delete."""
        return self._list("list_object_versions", start, "Versions", "DeleteMarkers")

    def _list(self, method: str, start: str, *parts: str) -> list[tuple[str, str | None]]:
        pages = self._client().get_paginator(method).paginate(Bucket=self._bucket, Prefix=self._prefix + start)
        items = (item for page in pages for part in parts for item in page.get(part, ()))
        return [(item["Key"].removeprefix(self._prefix), item.get("VersionId")) for item in items]

    def _request(self, method: str, **arguments: Any) -> Any:
        """One request, repeated for as long as the server says to slow down and the deadline allows."""
        while True:
            try:
                return getattr(self._client(), method)(Bucket=self._bucket, **arguments)
            except Exception as error:
                (code, status), pause = _refusal(error), _BUSY_SECONDS * random.uniform(1, 1.5)
                if not (status == 429 or code == "SlowDown") or self._deadline.left < 2 * pause:
                    raise
            time.sleep(pause)

    def run(self, action: Callable[[], R]) -> R:
        return self.map(lambda _: action(), [None])[0]

    def map(self, action: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Runs the calls in threads, which are abandoned at the deadline: boto3 limits each wait but not their sum.

        That is safe: a late write is either an object that never changes or a compare-and-swap.
        """
        pending, results, errors = list(enumerate(items)), dict[int, R](), list[Exception]()

        def work() -> None:
            while not errors and self._deadline.left:
                try:
                    position, item = pending.pop()
                except IndexError:
                    return
                try:
                    results[position] = action(item)
                except Exception as error:
                    errors.append(error)

        # An executor's threads would hold up the exit of the process.
        threads = [threading.Thread(target=work, name="flyto-s3", daemon=True) for _ in items[:PARALLEL]]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(self._deadline.left)
        if errors:
            raise self._explain(errors[0]) from None
        if len(results) < len(items):
            raise self._deadline.missed(self.name)
        return [results[position] for position in range(len(items))]

    def _explain(self, error: Exception) -> SyncError:
        """A failure as advice. It quotes neither the server nor boto3, since either may repeat a credential."""
        from botocore import exceptions

        if isinstance(error, SyncError):
            return error
        if isinstance(error, exceptions.ReadTimeoutError):
            return self._deadline.missed(self.name)
        code, status = _refusal(error)
        cause = code if re.fullmatch(r"[A-Za-z]{1,40}", code) else f"HTTP {status}" if status else type(error).__name__
        if code in _BAD_LOGIN or status == 401:
            advice = "refused the credentials ({}); check the access key, its secret and its expiry"
        elif code == "NoSuchBucket":
            advice = "is in a bucket that does not exist ({}); create it, or check its name and the endpoint"
        elif status == 403:
            advice = "refused access ({}); check the credentials, and that they may list, get and put there"
        elif status == 501:
            advice = "cannot do conditional writes ({}), so writers would overwrite each other; use another server"
        elif status >= 500 or status == 429:
            advice = "is failing or busy ({}); retry later"
        elif status:
            advice = "refused a request ({}); check the bucket's region, the endpoint and this machine's clock"
        elif isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            advice = "needs credentials ({}); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
        elif isinstance(error, exceptions.SSLError):
            advice = "has a certificate that is not trusted ({}); check the endpoint, or set AWS_CA_BUNDLE"
        elif isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | OSError):
            advice = "cannot be reached ({}); check the network and the endpoint"
        else:
            advice = "cannot be used ({}); check the AWS profile, the credentials and the endpoint"
        return SyncError(f"{self.name} {advice.format(cause)}")


def _refusal(error: Exception) -> tuple[str, int]:
    """The S3 error code and the HTTP status; "" and 0 when no server answered."""
    reply = getattr(error, "response", None)
    if not isinstance(reply, dict):
        return "", 0
    return str(reply.get("Error", {}).get("Code") or ""), reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
