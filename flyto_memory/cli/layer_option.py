"""`--layer`."""

from flyto_memory.cli.parameters import layer_option

__all__ = ["layer_option"]
