"""What tidy needs to know from the user's config."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flyto_memory.config.file import FOLDERS, load_config, read_text, same_folder

if TYPE_CHECKING:
    from flyto_memory.workspace.workspace import Workspace


def is_shared(folder: str) -> bool:
    """Whether the folder is said to be a team's, or is the team or org layer of any project."""
    import tomllib

    if load_config(folder)["tidy"].get("shared"):
        return True
    tables: dict[str, Any] = next(
        (value for key, value in tomllib.loads(read_text()).items() if key.lower() == FOLDERS), {}
    )
    layers = (load_config(project)["layers"] for project in [None, *tables])
    others = (table.get(name) for table in layers for name in ("team", "org"))
    return any(other and same_folder(other, folder) for other in others)


def status_facts(workspace: Workspace) -> dict[str, Any]:
    from flyto_memory.editor.tidy.plan import is_due

    return {"tidy_due": is_due(workspace.own)}
