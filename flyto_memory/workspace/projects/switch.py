"""Says whether the memory is off. Hooks ask at every event."""

from __future__ import annotations

import os

from flyto_memory.config.file import Config
from flyto_memory.folder.home import OFF, is_session_off


def why_off(config: Config) -> str | None:
    """Why the memory of the folder with these settings is off, with the way back. None while it is on."""
    if is_session_off():
        return f"the memory is off, because {OFF} is {os.environ[OFF]}; unset it to resume"
    if not config["projects"].get("enabled", True):
        return "the memory is off for this project; flyto-memory on resumes it"
    return None
