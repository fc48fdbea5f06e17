"""`Model`, the one shape in which the library calls a language model."""

from collections.abc import Callable

Model = Callable[[str, str], str]
"""Takes the system prompt and the user message, and returns the reply."""
