"""Opens a workspace for a hook, which waits only briefly for a lock and leaves long indexing to the worker."""

from __future__ import annotations

from flyto_memory.core.events import Event
from flyto_memory.stores.inner import inner
from flyto_memory.stores.options import Settings
from flyto_memory.workspace.workspace import Workspace

_INDEX_SECONDS = 1.0
_LOCK_SECONDS = 2.0


def open_in_a_hurry(agent: str, folder: str | None, project: str) -> Workspace:
    def observe(event: Event) -> None:
        if event.level == "warning" and event.name.endswith(".failed"):
            from flyto_memory.workspace.background.failures import record

            record(f"hook {agent}", f"{event.name.replace('.', ' ')}: {event.data.get('reason', 'no reason')}")

    def in_a_hurry(settings: Settings) -> Settings:
        observers = (*settings.observers, observe)
        return settings._replace(index_seconds=_INDEX_SECONDS, lock_seconds=_LOCK_SECONDS, observers=observers)

    return Workspace(folder, project, [in_a_hurry])


def finish_indexing(workspace: Workspace) -> None:
    """Asks the worker for any indexing that the hook had no time for."""
    if any(inner(store).disk.cache.behind for store in workspace.layers().values()):
        from flyto_memory.workspace.background.queue import request

        request(workspace.folder, "index", cwd=workspace.cwd if workspace.project else None)
