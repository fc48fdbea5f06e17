"""Helpers for testing stores and agents. None of them needs pytest."""

import sys

if _pytest := sys.modules.get("pytest"):
    # So that a failed check shows its values, as one in a test file does.
    _pytest.register_assert_rewrite("flyto_memory.testing.contract")

from flyto_memory.testing.contract import StoreContract
from flyto_memory.testing.scripted_model import ScriptedModel

__all__ = ["ScriptedModel", "StoreContract"]
