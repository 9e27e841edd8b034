"""Consolidates in the background whenever the store's last pass is old enough."""

import logging
import threading
from datetime import timedelta

from stilltrue.consolidation.runner import Consolidator
from stilltrue.errors import StilltrueError

_LOOK_SECONDS = 60.0
_RETRY_SECONDS = 900.0
_CLOSE_SECONDS = 5.0
logger = logging.getLogger(__name__)


class Schedule:
    def __init__(self, consolidator: Consolidator, every: timedelta) -> None:
        self._consolidator = consolidator
        self._every = every
        self._thread = threading.Thread(target=self._run, name="stilltrue-nightly", daemon=True)
        self._thread.start()

    def join(self) -> None:
        """Call it once the consolidator is stopping."""
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        stopping, pause = self._consolidator.stopping, 0.0
        while not stopping.wait(min(pause, self._every.total_seconds())):
            pause = _LOOK_SECONDS
            try:
                if report := self._consolidator.run_if_due(self._every):
                    logger.info("%s", report)
            except Exception as error:  # the thread has to outlive it, or nothing would run
                pause = _RETRY_SECONDS
                cause = error if isinstance(error, StilltrueError) else type(error).__name__
                if not stopping.is_set():
                    logger.warning("Consolidation failed, and will be tried again: %s", cause)
