"""Remembers what recall handed out, and writes it down later, so that recall takes no lock."""

import logging
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from stilltrue._storage.records import StoredEpisode
from stilltrue._storage.view import View
from stilltrue._write.transaction import Transactions
from stilltrue.errors import NotFoundError, StoreError
from stilltrue.records import Context, Kind

# What merely fills the rest of the budget was not wanted.
_ITEMS_COUNTED = 5
_APART = timedelta(hours=20)
_SAVE_SECONDS = 600
_CLOSE_SECONDS = 1.0
logger = logging.getLogger(__name__)

Used = dict[str, datetime]


class Uses:
    """The ids of used messages, by scope. A crash loses a few minutes of them, and no memory."""

    _saved: float
    _saver: threading.Thread | None

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._reset()

    def record(self, context: Context) -> None:
        found = [item for item in context.items if item.kind in (Kind.BELIEF, Kind.EPISODE)]
        best = sorted(found, key=lambda item: -item.score)[:_ITEMS_COUNTED]
        now = self._transactions.now()
        with self._own_lock():
            for item in best:
                used = self._used.setdefault(item.scope or "", {})
                used.update(dict.fromkeys(item.sources, now))
            # The consolidation may run in another process, which only sees the ledger.
            if best and time.monotonic() - self._saved > _SAVE_SECONDS:
                self._saved = time.monotonic()
                self._saver = threading.Thread(target=self._save, name="stilltrue", daemon=True)
                self._saver.start()

    def discard(self, scope: str) -> Used:
        with self._own_lock():
            return self._used.pop(scope, {})

    def count(self, scope: str, *, dry_run: bool = False) -> list[StoredEpisode]:
        """Writes down the scope's uses, at most one a day each, and returns the messages."""
        with self._own_lock():
            used = dict(self._used.get(scope, {})) if dry_run else self._used.pop(scope, {})
        if not used:
            return []
        with self._transactions.reading(scope) as view:
            counted = _counted(view, used)
        if counted and not dry_run:
            counted = []
            with (
                suppress(NotFoundError),
                self._transactions.writing(scope, create=False) as transaction,
            ):
                counted = _counted(transaction.view, used)
                transaction.update_episodes(counted)
        return counted

    def close(self) -> None:
        with self._own_lock():
            if not self._used and not self._saver:
                return
            earlier, self._saver = self._saver, None
        # On a thread, so that a store that doesn't answer can't hold up closing. One that is
        # getting through many scopes can.
        last = threading.Thread(target=self._save, name="stilltrue", daemon=True)
        last.start()
        for thread in filter(None, (earlier, last)):
            left = None
            while thread.is_alive() and left != (left := len(self._used)):
                thread.join(_CLOSE_SECONDS)

    def _save(self) -> None:
        try:
            for scope in list(self._used):
                self.count(scope)
        except StoreError as error:
            logger.warning("Some recalls won't count towards their memories' strength: %s", error)

    def _own_lock(self) -> threading.Lock:
        if self._pid != os.getpid():
            self._reset()
        return self._lock

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._used: dict[str, Used] = {}
        self._saved = time.monotonic()
        self._saver = None


def _counted(view: View, used: Used) -> list[StoredEpisode]:
    return [
        replace(episode, uses=episode.uses + 1, used_at=at)
        for id, at in used.items()
        if (episode := view.episode(id)) and at - (episode.used_at or episode.at) >= _APART
    ]
