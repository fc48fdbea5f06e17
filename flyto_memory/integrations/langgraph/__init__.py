"""A LangGraph store over a memory folder. It needs the `langgraph` extra."""

from flyto_memory.core.errors import missing_extra

try:
    import langgraph.store.base  # noqa: F401
except ImportError:
    raise missing_extra("langgraph", "the LangGraph store") from None

from flyto_memory.integrations.langgraph.store import LangGraphStore

__all__ = ["LangGraphStore"]
