"""Gives a blocking method a twin that can be awaited."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

S = TypeVar("S")
P = ParamSpec("P")
T = TypeVar("T")


def in_thread(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """`method`, or a subclass's own version of it, run in a worker thread. Cancelling does not stop the thread."""

    @wraps(method)
    async def twin(self: S, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        import asyncio

        result: T = await asyncio.to_thread(getattr(self, method.__name__), *arguments, **keywords)
        return result

    twin.__name__ = f"a{method.__name__}"
    twin.__doc__ = f"`{method.__name__}`, run in a worker thread."
    return twin
