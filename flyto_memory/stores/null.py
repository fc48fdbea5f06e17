"""`NullStore`: memory turned off."""

from __future__ import annotations

from dataclasses import replace

from flyto_memory.core.changes import Receipt
from flyto_memory.stores.base import BaseStore
from flyto_memory.stores.gate import PlannedBatch
from flyto_memory.stores.in_memory import MemoryBackend
from flyto_memory.stores.inner import OwnInner
from flyto_memory.stores.options import Option, build_settings


class _Nowhere(MemoryBackend):
    def commit(self, batch: PlannedBatch) -> Receipt:
        return replace(batch.receipt, paths=())


class NullStore(BaseStore[OwnInner]):
    """Always empty. A batch is planned and guarded as in any empty store, and then dropped."""

    def __init__(self, *options: Option) -> None:
        super().__init__(OwnInner(_Nowhere(build_settings(options))))
