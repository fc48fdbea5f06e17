"""`SyncResult`, what one sync did."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SyncResult:
    """The paths that came in, went out, were held back, and conflicted."""

    pulled: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
