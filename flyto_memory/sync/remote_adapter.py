"""`RemoteAdapter`: a `SyncAdapter` made of the merge engine and a `Remote`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from flyto_memory.core.authors import Author
from flyto_memory.core.errors import ConfigError
from flyto_memory.sync.adapter import SyncFolder, SyncResult
from flyto_memory.sync.engine.run import Engine
from flyto_memory.sync.local import LocalFolder
from flyto_memory.sync.policy import ConflictPolicy, Terms, member, seconds
from flyto_memory.sync.remote import AUTHOR, Deadline, Remote, Target

DEADLINE_SECONDS = 30.0


class RemoteAdapter(ABC):
    """The base of the git and S3 adapters. One adapter may serve many folders and threads.

    `name` identifies the remote in messages and in this machine's state, so it holds no credentials.
    """

    _author = AUTHOR
    _signer: Callable[[str], Author] | None = None

    def __init__(self, name: str, *, shared: bool = False, deadline: float = DEADLINE_SECONDS) -> None:
        self._name = name
        self._shared = bool(shared)
        self._deadline = min(seconds("deadline", deadline), 1e6)
        if not self._deadline:
            raise ConfigError("deadline must be more than 0 seconds")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name!r})"

    @abstractmethod
    def is_available(self) -> bool:
        """Whether this machine has what the adapter needs. It uses no network."""

    @abstractmethod
    def _connect(self, directory: str, deadline: Deadline) -> Remote:
        """Opens the remote, with no network yet. `directory` is for this folder and remote, and locked until `close`.

        The engine keeps `objects/`, `state.json` and `status.json` there.
        """

    def _check_folder(self, root: str, deadline: Deadline) -> None:  # noqa: B027
        """Raises SyncError for a folder that this kind of remote must not carry."""

    def pull(self, folder: SyncFolder, policy: ConflictPolicy = ConflictPolicy.MERGE) -> SyncResult:
        """Merges the remote's changes into the folder, and sends nothing."""
        return self._engine(folder, policy).sync(push=False)

    def push(self, folder: SyncFolder, policy: ConflictPolicy = ConflictPolicy.MERGE) -> SyncResult:
        """A whole sync: what is sent must first be merged with what the remote has."""
        return self._engine(folder, policy).sync(push=True)

    def _engine(self, folder: SyncFolder, policy: ConflictPolicy, terms: Terms | None = None) -> Engine:
        if not isinstance(folder, LocalFolder):
            raise ConfigError("this adapter syncs a store's folder; pass it to with_sync and call store.sync()")
        target = Target(
            self._name, self._author, self._shared, self._deadline, self._connect, self._check_folder, self._signer
        )
        return Engine(target, folder, member(ConflictPolicy, policy), terms or Terms())
