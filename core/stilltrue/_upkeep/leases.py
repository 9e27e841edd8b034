"""Lets processes take turns at background work. A hold lapses if its process dies."""

import os
import socket
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger

_PID_NAMESPACE = Path("/proc/self/ns/pid")


def new_name() -> str:
    return f"{_host()} {os.getpid()} {uuid.uuid4().hex[:8]}"


def has_died(worker: str) -> bool:
    """On its own host, a dead worker's jobs needn't wait for its hold to lapse."""
    host, pid, _ = worker.rsplit(" ", 2)
    if os.name != "posix" or host != _host():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        return False  # alive, under another user
    return False


def _host() -> str:
    # Containers can share a host name, and still not see each other's processes.
    namespace = _PID_NAMESPACE.stat().st_ino if _PID_NAMESPACE.exists() else 0
    return f"{socket.gethostname()}/{namespace}"


_NAME = "consolidating"
_HOLD = timedelta(minutes=15)
_RENEW_SECONDS = 20
_SILENT_SECONDS = 120

# Holders in this process whose release an outage kept from the ledger.
_unreleased: set[str] = set()


class Lease:
    """The turn to consolidate. It only saves work: passes that overlap do no harm."""

    def __init__(self, ledger: Ledger, now: Callable[[], datetime]) -> None:
        self._ledger = ledger
        self._now = now
        self._holder = new_name()
        self._held = ""
        self._renewed = 0.0
        self._watched = "", 0.0

    def take(self) -> bool:
        with self._ledger.read() as connection:
            found = settings.value(connection, _NAME)
        return (not found or self._has_lapsed(found)) and self._swap(found)

    def renew(self) -> None:
        if self._held and time.monotonic() - self._renewed > _RENEW_SECONDS:
            self._swap(self._held)

    def release(self) -> None:
        _unreleased.add(self._holder)
        with self._ledger.write() as connection:
            settings.swap(connection, _NAME, self._held, "")
        _unreleased.discard(self._holder)

    def _has_lapsed(self, found: str) -> bool:
        if found != self._watched[0]:
            self._watched = found, time.monotonic()
        until, _, holder = found.partition(" ")
        return (
            float(until) <= self._now().timestamp()
            or time.monotonic() - self._watched[1] > _SILENT_SECONDS
            or holder in _unreleased
            or has_died(holder)
        )

    def _swap(self, expected: str) -> bool:
        new = f"{(self._now() + _HOLD).timestamp()} {self._holder}"
        with self._ledger.write() as connection:
            is_ours = settings.swap(connection, _NAME, expected, new)
        self._held, self._renewed = new if is_ours else "", time.monotonic()
        return is_ours
