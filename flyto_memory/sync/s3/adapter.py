"""`S3SyncAdapter`: syncs a folder through a prefix of an S3 bucket, for hosts without git."""

from __future__ import annotations

import importlib.util
import os
import re
import threading
from typing import Any

from flyto_memory.core.errors import ConfigError, missing_extra
from flyto_memory.sync.remote import Deadline, Remote
from flyto_memory.sync.remote_adapter import DEADLINE_SECONDS, RemoteAdapter
from flyto_memory.sync.s3.bucket import PARALLEL, Bucket
from flyto_memory.sync.s3.remote import S3Remote

_URL = r"(?i:s3)://([\w.-]{3,255})(?:/([^?#\\\x00-\x1f\ud800-\udfff]{0,900}))?"
_ENDPOINT = r"https?://[^/@?#\s]+(?:/[^@?#\s]*)?"


class S3SyncAdapter(RemoteAdapter):
    """`url` is `s3://bucket/prefix`. Credentials come from boto3's usual places, or with your own boto3 `client`.

    The server must honour `If-Match` and `If-None-Match` on writes; the first push checks that it does.
    """

    def __init__(
        self,
        url: str,
        *,
        endpoint_url: str | None = None,
        client: Any = None,
        shared: bool = False,
        deadline: float = DEADLINE_SECONDS,
    ) -> None:
        # Neither address is quoted in an error, since the usual mistake is to put a key in it.
        found = re.fullmatch(_URL, url.rstrip("/")) if isinstance(url, str) else None
        if not found or (found[2] and {"", ".", ".."}.intersection(found[2].split("/"))):
            raise ConfigError("an S3 remote looks like s3://bucket/prefix, with no login, query or empty part")
        if endpoint_url is not None and not (isinstance(endpoint_url, str) and re.fullmatch(_ENDPOINT, endpoint_url)):
            raise ConfigError("an S3 endpoint looks like https://host:port, with no login or query")
        if endpoint_url is not None and client is not None:
            raise ConfigError("a client has its own endpoint; give endpoint_url or client, not both")
        if client is not None and not hasattr(client, "put_object"):
            raise ConfigError('client is not an S3 client; pass the result of boto3.client("s3")')
        self._bucket, self._prefix = found[1], f"{found[2]}/" if found[2] else ""
        super().__init__(f"s3://{self._bucket}/{self._prefix}".rstrip("/"), shared=shared, deadline=deadline)
        self._endpoint_url = endpoint_url
        self._given = client
        self._made: dict[int, Any] = {}  # by process id: a forked child must not share its parent's connections
        self._mutex = threading.Lock()

    def is_available(self) -> bool:
        return self._given is not None or importlib.util.find_spec("boto3") is not None

    def _connect(self, directory: str, deadline: Deadline) -> Remote:
        if not self.is_available():
            raise missing_extra("s3", "sync with S3")
        return S3Remote(Bucket(self._client, self._bucket, self._prefix, self._name, deadline), directory)

    def _client(self) -> Any:
        """Made once, since it costs more than a whole sync. Finding credentials may use the network."""
        if self._given is not None:
            return self._given
        import boto3
        from botocore.config import Config

        with self._mutex:
            if os.getpid() not in self._made:
                config = Config(
                    connect_timeout=min(self._deadline, 10),
                    read_timeout=self._deadline,
                    retries={"mode": "standard", "total_max_attempts": 3},
                    max_pool_connections=PARALLEL,
                    # Many S3 servers reject the newer checksums; each write carries Content-MD5 instead.
                    request_checksum_calculation="when_required",
                    response_checksum_validation="when_required",
                )
                self._made[os.getpid()] = boto3.Session().client("s3", endpoint_url=self._endpoint_url, config=config)
            return self._made[os.getpid()]
