"""Loads models safely, and shares their calls among the cores. ONNX Runtime releases the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# ONNX Runtime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_FORK_WAIT_SECONDS = 10
_lock = threading.RLock()
_forking = threading.local()


def loading() -> "threading.RLock":
    return _lock


def _hold() -> None:
    """A fork in the middle of a load would leave tiktoken's own lock held in the child."""
    _forking.has_lock = _lock.acquire(timeout=_FORK_WAIT_SECONDS)


def _release() -> None:
    if _forking.has_lock:
        _lock.release()


def _renew() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_renew)


def open_session(model: Path | bytes) -> "InferenceSession":
    import onnxruntime

    if os.environ.get("ORT_DISABLE_TELEMETRY") != "0":
        onnxruntime.disable_telemetry_events()  # the application may have imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # so it survives a fork
    options.enable_mem_pattern = False  # it would keep a plan for each length of input
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def quantised(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its integers, and a scale a column. Seven bits: eight overflow a processor's 16-bit sums."""
    scale = np.abs(matrix).max(axis=0) / 63
    return np.round(matrix / scale).astype(np.int8), scale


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
