"""`SyncResult`, what one sync did."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    """The paths that came in, went out, were held back, and conflicted. `reasons` says why each was held."""

    pulled: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    reasons: Mapping[str, str] = field(default_factory=dict, hash=False)
