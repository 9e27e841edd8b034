"""Lets one process at a time consolidate. The hold lapses if its process dies."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._upkeep.worker_names import has_died, new_name

_NAME = "consolidating"
_HOLD = timedelta(minutes=15)
_RENEW_SECONDS = 20
_SILENT_SECONDS = 120

# Holders in this process whose release an outage kept from the ledger.
_unreleased: set[str] = set()


class Lease:
    """It only saves work: passes that overlap do no harm."""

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
