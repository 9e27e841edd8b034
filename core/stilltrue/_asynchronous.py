"""Makes the async twin of a method, so that there is one implementation."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_PAGE = 256


def twin(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(method)
    async def off_the_loop(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, *args, **kwargs)

    off_the_loop.__name__ = f"a{method.__name__}"
    return off_the_loop


def iterating_twin(method: Callable[P, Iterator[T]]) -> Callable[P, AsyncIterator[T]]:
    @wraps(method)
    async def off_the_loop(*args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        items = method(*args, **kwargs)
        while page := await asyncio.to_thread(lambda: list(islice(items, _PAGE))):
            for item in page:
                yield item

    off_the_loop.__name__ = f"a{method.__name__}"
    return off_the_loop
