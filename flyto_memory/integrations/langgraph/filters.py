"""LangGraph's filters on an item's value."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from flyto_memory.core.errors import InvalidEntry

_EQUALITY = {"$eq": operator.eq, "$ne": operator.ne}
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Whether each field is as `wanted`. A missing field is None."""
    return all(_fits(value.get(field), condition) for field, condition in wanted.items())


def _fits(held: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        if any(str(key).startswith("$") for key in wanted):
            return all(_holds(held, name, operand) for name, operand in wanted.items())
        return isinstance(held, dict) and passes(held, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(held, list) and len(held) == len(wanted) and all(map(_fits, held, wanted))
    return bool(held == wanted)


def _holds(held: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITY:
        return bool(_EQUALITY[name](held, operand))
    if name not in _ORDER:
        raise InvalidEntry(f"{name!r} is not an operator of a filter; choose from {', '.join(_EQUALITY | _ORDER)}")
    try:
        return bool(_ORDER[name](float(held), float(operand)))
    except (TypeError, ValueError, OverflowError):
        # Such as ISO dates. One item that lacks the field must not fail the whole search.
        return isinstance(held, str) and isinstance(operand, str) and bool(_ORDER[name](held, operand))
