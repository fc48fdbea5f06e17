"""Records what an agent was shown, and words the line that tells the user. Hooks run this, so it imports little."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from flyto_memory.agent.showing import PINNED, Showing
from flyto_memory.core.escaping import one_line, printable
from flyto_memory.core.names import MEMORY_MD
from flyto_memory.folder.activity import log
from flyto_memory.folder.activity.log import POINTER, SHOWN, Item, Line
from flyto_memory.folder.state import key_of
from flyto_memory.stores.inner import inner
from flyto_memory.workspace.workspace import Workspace

PROMPT = "prompt"
_NAME_CHARS = 60


def record_shown(
    workspace: Workspace, showings: Sequence[Showing], *, agent: str, on: str, characters: int, session: str = ""
) -> None:
    """Notes one occasion on which we added `characters` to what `agent` reads.

    Each layer keeps the lines of its own memories, so that a delete from any project reaches them all. A prompt is
    noted even when it got nothing, since that is how to tell a memory that comes too often.
    """
    items: dict[str, list[Item]] = {"project": []} if characters or on == PROMPT else {}
    for match, is_pointer in showings:
        entry = match.entry
        layer = match.layer or (workspace.project and workspace.layered.layer_of(entry)) or "project"
        if entry.path == MEMORY_MD:
            # A hand-written fact has no file to delete, so none of its words may stay here.
            item = Item(MEMORY_MD, MEMORY_MD, POINTER if is_pointer else SHOWN)
        else:
            item = Item(entry.path or "", entry.name, POINTER if is_pointer else SHOWN, match.reasons)
        items.setdefault(layer, []).append(item)
    line = Line(time.time(), SHOWN, on, agent, (), characters, session and key_of(session)[:8])
    for layer, found in items.items():
        inside = inner(workspace.layer(layer))
        # One that was erased since it was read must not come back here.
        present = [item for item in found if os.path.exists(inside.folder.join(item.path))]
        share = line._replace(items=present, project="" if layer == "project" else project_key(workspace))
        if not (inside.read_only or workspace.is_in_place(layer)) or log.keep_at_home(inside.folder):
            log.append(inside.folder, share)


def project_key(workspace: Workspace) -> str:
    """Marks a project's lines in a layer that other projects use too."""
    return key_of(os.path.normcase(os.path.realpath(workspace.folder)))[:8]


def announcement(workspace: Workspace, showings: Sequence[Showing]) -> list[str]:
    """The line that tells the user which memories were recalled; none if none was, or if the setting is off."""
    # A pinned memory is given every time, which is no news.
    recalled = [match.entry for match, is_pointer in showings if not is_pointer and match.reasons != PINNED]
    if not (recalled and workspace.config["context"].get("announce", True)):
        return []
    mask = inner(workspace.store).mask
    names = (MEMORY_MD if entry.path == MEMORY_MD else entry.name for entry in recalled)
    quoted = (f'"{printable(one_line(mask(name), _NAME_CHARS))}"' for name in dict.fromkeys(names))
    return [f"recalled {', '.join(quoted)}"]
