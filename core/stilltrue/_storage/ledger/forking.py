"""Holds a fork back until no transaction is open, since a connection can't be shared."""

import logging
import threading
import time

_MOST_SECONDS = 10.0
logger = logging.getLogger(__name__)


class ForkGate:
    """Entering takes no lock, because every read does it."""

    def __init__(self) -> None:
        self._inside: list[None] = []
        self._shut = False
        self._opened = threading.Event()

    def enter(self) -> None:
        self._inside.append(None)
        while self._shut:
            self._inside.pop()
            self._opened.wait()
            self._inside.append(None)

    def leave(self) -> None:
        self._inside.pop()

    def shut(self) -> None:
        began, spell = time.monotonic(), 0.02
        while True:
            self._opened.clear()
            self._shut = True
            until = time.monotonic() + spell
            while self._inside and time.monotonic() < until:
                time.sleep(0.001)
            if not self._inside:
                return
            if time.monotonic() - began > _MOST_SECONDS:
                logger.warning("The process forked during a transaction. Open the store later.")
                return
            # A thread inside may be waiting for one that is held up outside.
            self.open()
            time.sleep(0.005)
            spell = min(2 * spell, 0.5)

    def open(self) -> None:
        self._shut = False
        self._opened.set()
