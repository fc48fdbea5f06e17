"""The earlier name of `state.generation`."""

from flyto_memory.folder.state import generation as current

__all__ = ["current"]
