"""Helpers for testing stores and agents."""

from flyto_memory.testing.scripted_model import ScriptedModel

__all__ = ["ScriptedModel"]
