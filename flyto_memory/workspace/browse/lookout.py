"""Has tidy's findings at hand for a process that stays open, however many memories there are."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from flyto_memory.core.errors import FlytoMemoryError
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.browse.shelf import Shelf
from flyto_memory.workspace.care.findings import Finding, findings, undismissed
from flyto_memory.workspace.workspace import Workspace

MOST_AT_ONCE = 300
_KEPT = timedelta(minutes=5)
Revisions = Mapping[tuple[str, str | None], str | None]


class Look(NamedTuple):
    """What was found. `time` is set if it is from an earlier look, and `is_running` while a newer one is taken."""

    findings: list[Finding]
    time: datetime | None = None
    is_running: bool = False
    failure: str = ""


class Lookout:
    """Looks through a few hundred memories each time that it is asked, and through more in the background."""

    def __init__(self, workspace: Workspace, shelf: Shelf) -> None:
        self._workspace, self._shelf = workspace, shelf
        self._running = threading.Lock()
        self._last: tuple[Look, Revisions] = Look([]), {}

    def look(self, *, anew: bool = False) -> Look:
        """An earlier look loses the findings that were dismissed since, and those whose memories have changed."""
        now = {(row.layer, row.entry.path): row.entry.revision for row in self._shelf.overview().rows}
        if len(now) <= MOST_AT_ONCE:
            return Look(self._find())
        # Read first, so that a look that ends meanwhile is never missing from an answer that says none is running.
        is_running = self._running.locked()
        last, then = self._last
        is_due = anew or last.time is None or datetime.now(UTC) - last.time > _KEPT
        if is_due and not is_running and self._running.acquire(blocking=False):
            threading.Thread(target=self._keep, args=[now], name="lookout", daemon=True).start()
        changed = {key for key, revision in then.items() if now.get(key) != revision}
        standing = [
            each for each in last.findings if changed.isdisjoint(((each.layer, each.path), (each.layer, each.other)))
        ]
        return last._replace(findings=undismissed(self._workspace, standing), is_running=is_running or is_due)

    def _find(self) -> list[Finding]:
        mine = [layer for layer, store in self._workspace.layers().items() if not inner(store).read_only]
        return [finding for layer in mine for finding in findings(self._workspace, layer)]

    def _keep(self, revisions: Revisions) -> None:
        try:
            self._last = Look(self._find(), datetime.now(UTC)), revisions
        except (FlytoMemoryError, OSError) as error:
            self._last = Look([], datetime.now(UTC), failure=f"the memories could not be looked through: {error}"), {}
        finally:
            self._running.release()
