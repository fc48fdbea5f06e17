"""`NullStore`: memory turned off."""

from __future__ import annotations

from dataclasses import replace

from flyto_memory.core.changes import Receipt
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.gate import Commit
from flyto_memory.stores.in_memory import MemoryBackend
from flyto_memory.stores.options import Option, build_settings


class _Nowhere(MemoryBackend):
    def commit(self, commit: Commit) -> Receipt:
        return replace(commit.receipt, paths=())


class NullStore(BaseStore):
    """Always empty. A batch is planned and guarded as in any empty store, and then dropped."""

    def __init__(self, *options: Option) -> None:
        super().__init__(_Nowhere(build_settings(options)))
