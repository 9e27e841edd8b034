"""Lets one process at a time consolidate. The hold lapses if its process dies."""

import time
from datetime import timedelta

from stilltrue.ledger import leases
from stilltrue.store import Store
from stilltrue.worker_names import has_died, new_name

_NAME = "consolidating"
_HOLD = timedelta(minutes=15)
_RENEW_SECONDS = 60


class Lease:
    """It only saves work: passes that overlap do no harm."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._holder = new_name()
        self._held = ""
        self._renewed = 0.0

    def take(self) -> bool:
        with self._store.ledger.read() as connection:
            found = leases.value(connection, _NAME)
        until, _, holder = found.partition(" ")
        if found and float(until) > self._store.now().timestamp() and not has_died(holder):
            return False
        return self._swap(found)

    def renew(self) -> None:
        if self._held and time.monotonic() - self._renewed > _RENEW_SECONDS:
            self._swap(self._held)

    def release(self) -> None:
        with self._store.ledger.write() as connection:
            leases.swap(connection, _NAME, self._held, "")

    def _swap(self, expected: str) -> bool:
        new = f"{(self._store.now() + _HOLD).timestamp()} {self._holder}"
        with self._store.ledger.write() as connection:
            is_ours = leases.swap(connection, _NAME, expected, new)
        self._held, self._renewed = new if is_ours else "", time.monotonic()
        return is_ours
