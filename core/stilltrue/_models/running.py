"""Shares model calls among the cores. ONNX Runtime releases the GIL while it works."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence, Sized
from typing import TypeVar

_lock = threading.RLock()


def loading() -> "threading.RLock":
    return _lock


def _renew() -> None:
    """The thread that held the lock at a fork doesn't exist in the child."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)


T = TypeVar("T", bound=Sized)
R = TypeVar("R")

_MOST_THREADS = 8


def map_on_cores(call: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
    """No thread outlives the call, so there is nothing to close and nothing for a fork to break.

    The caller works too, and the longest input goes first: for the three sentences of a typical
    message, a pool's start-up and an unlucky order would cost a tenth of the time.
    """
    waiting = deque(sorted(range(len(inputs)), key=lambda position: len(inputs[position])))
    results: dict[int, R] = {}
    failures: list[BaseException] = []

    def work() -> None:
        while not failures:
            try:
                position = waiting.pop()
            except IndexError:
                return  # none is left
            try:
                results[position] = call(inputs[position])
            except BaseException as error:
                failures.append(error)

    others = min(len(inputs), os.cpu_count() or 1, _MOST_THREADS) - 1
    threads = [threading.Thread(target=work, name="stilltrue-model") for _ in range(others)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(inputs))]
