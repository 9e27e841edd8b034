"""The lock under which models load, so that two threads never load one twice."""

import os
import threading

_lock = threading.RLock()


def loading() -> "threading.RLock":
    return _lock


def _renew() -> None:
    """The thread that held the lock at a fork doesn't exist in the child."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
