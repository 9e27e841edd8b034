"""Shares model calls among the cores. ONNX Runtime releases the GIL while it works."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8


def map_on_cores(call: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
    """No thread outlives the call, so there is nothing to close and nothing for a fork to break."""
    threads = min(len(inputs), os.cpu_count() or 1, _MOST_THREADS)
    if threads <= 1:
        return [call(each) for each in inputs]
    with ThreadPoolExecutor(threads, thread_name_prefix="stilltrue-model") as pool:
        return list(pool.map(call, inputs))
