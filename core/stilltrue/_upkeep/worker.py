"""Runs the durable queue on a thread that lives only while there is work."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

from stilltrue._arguments import storable
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import jobs, scopes
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.jobs import Job
from stilltrue._upkeep.leases import has_died, new_name
from stilltrue.errors import ModelError, StilltrueError, StoreError

# Takes a scope and some of its episodes' keys. It must be safe to run twice.
Handler = Callable[[str, list[int]], None]

ATTEMPTS = 5
_BATCH = 12
_HOLD = timedelta(minutes=15)
_FIRST_RETRY = timedelta(seconds=2)
_FLUSH_PAUSES = (0.0, 0.25, 1.0)
_POLL_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 15.0
_CLOSE_SECONDS = 1.0
logger = logging.getLogger(__name__)


class Worker:
    _thread: threading.Thread | None

    def __init__(
        self,
        ledger: Ledger,
        index: Index,
        now: Callable[[], datetime],
        handlers: Mapping[str, Handler],
    ) -> None:
        self._ledger = ledger
        self._index = index
        self._now = now
        self._handlers = handlers
        self._reset()

    def wake(self) -> None:
        """Sees to it that the queue gets looked at."""
        self._after_any_fork()
        with self._lock:
            self._woken.set()
            if self._thread is None and not self._stopping:
                self._thread = threading.Thread(target=self._run, name="stilltrue", daemon=True)
                self._thread.start()

    def resume(self) -> None:
        """Takes up what was queued when the store was last closed."""
        if self._queued():
            self.wake()

    def index_later(self, scope: str) -> None:
        """Has the scope's changes sent to a Qdrant server."""
        self._after_any_fork()
        self._unindexed.add(scope)
        self.wake()

    def flush(self, timeout: float | None) -> None:
        """Waits for the queue and the index, and tries failed jobs again with no back-off."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._drain(deadline)
        if not self._index.catch_up(deadline):
            raise FlushTimeoutError("The index has not caught up yet. Call flush() again.")

    def _drain(self, deadline: float) -> None:
        left: list[Job] = []
        for pause in _FLUSH_PAUSES:
            time.sleep(min(pause, max(0, deadline - time.monotonic())))
            if not (left := self._queued()):
                return
            with self._ledger.write() as connection:
                jobs.make_due(connection, list(self._handlers), self._now())
            self.wake()
            tried = {(job.episode_key, job.kind): job.attempts for job in left}
            while any(tried.get((job.episode_key, job.kind)) == job.attempts for job in left):
                if time.monotonic() >= deadline:
                    raise FlushTimeoutError(
                        f"{len(left)} background jobs are not done yet. They stay queued."
                    )
                time.sleep(0.02)
                self.wake()
                left = self._queued()
            if not left:
                return
        if failed := [job for job in left if job.error]:
            raise ModelError(
                f"{len(failed)} background jobs failed and stay queued: {failed[-1].error} "
                "Mend the cause, and call flush() again."
            )

    def close(self) -> None:
        """A model call in flight is left behind, and its jobs go back to the queue."""
        self._after_any_fork()
        with self._lock:
            self._stopping, thread = True, self._thread
            self._woken.set()
        if thread is not None and thread is not threading.current_thread():
            thread.join(_CLOSE_SECONDS)
            if thread.is_alive():
                self._release()

    def _release(self) -> None:
        try:
            with self._ledger.write() as connection:
                jobs.release(connection, self._name, self._now())
        except StoreError as error:
            logger.warning("Jobs in hand go back to the queue once their hold lapses: %s", error)

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._name = new_name()
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._thread = None
        self._stopping = False
        self._unindexed: set[str] = set()

    def _after_any_fork(self) -> None:
        if self._pid != os.getpid():
            self._reset()

    def _queued(self) -> list[Job]:
        with self._ledger.read() as connection:
            return jobs.queued(connection, list(self._handlers))

    def _run(self) -> None:
        pause = _POLL_SECONDS
        while True:
            self._woken.clear()
            waiting, problem = False, None
            for duty in (self._feed_index, self._work_until_idle):
                try:
                    waiting |= duty()
                except Exception as error:  # the thread has to outlive it, or nothing would run
                    waiting, problem = True, _cause(error)
            if problem and pause == _POLL_SECONDS and not self._stopping:
                logger.warning("Background work is held up, and will be tried again: %s", problem)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS) if problem else _POLL_SECONDS
            with self._lock:
                if self._stopping or not (waiting or self._woken.is_set()):
                    self._thread = None
                    return
            self._woken.wait(pause)

    def _feed_index(self) -> bool:
        """Sends new writes to a Qdrant server, so that the next recall needn't."""
        unindexed = self._unindexed
        for name in list(unindexed):
            if self._stopping:
                break
            unindexed.discard(name)
            try:
                with self._ledger.read() as connection:
                    scope = scopes.find(connection, name)
                if scope:
                    self._index.apply(scope)
            except BaseException:
                unindexed.add(name)
                raise
        return bool(unindexed)

    def _work_until_idle(self) -> bool:
        """Returns whether any job will fall due later."""
        queue = self._queued()
        while not self._stopping:
            now = self._now()
            batches: dict[tuple[str, str], list[Job]] = {}
            for job in queue:
                if self._is_due(job, now):
                    batches.setdefault((job.kind, job.scope), []).append(job)
            if not batches:
                break
            for (kind, scope), due in batches.items():
                for start in range(0, len(due), _BATCH):
                    if not self._stopping:
                        self._work(kind, scope, due[start : start + _BATCH])
            queue = [] if self._stopping else self._queued()
        return any(job.due_at is not None for job in queue)

    def _is_due(self, job: Job, now: datetime) -> bool:
        # A job that this worker still holds is one whose end an outage kept it from recording.
        abandoned = job.worker is not None and (job.worker == self._name or has_died(job.worker))
        return abandoned or (job.due_at is not None and job.due_at <= now)

    def _work(self, kind: str, scope: str, wanted: Sequence[Job]) -> None:
        with self._ledger.write() as connection:
            held = jobs.take(connection, wanted, self._name, self._now() + _HOLD)
        if not held:
            return
        try:
            self._handlers[kind](scope, [job.episode_key for job in held])
        except Exception as error:
            if not self._stopping:
                logger.warning("%d %s jobs failed (%s).", len(held), kind, type(error).__name__)
            self._record_failure(held, error)
        else:
            with self._ledger.write() as connection:
                jobs.finish(connection, held, self._name)

    def _record_failure(self, held: Sequence[Job], error: Exception) -> None:
        cause = _cause(error)
        asked = timedelta(seconds=getattr(error, "retry_after", None) or 0)
        with self._ledger.write() as connection:
            for job in held:
                retry_at = self._now() + max(asked, _FIRST_RETRY * 4 ** min(job.attempts, ATTEMPTS))
                gave_up = job.attempts + 1 >= ATTEMPTS
                jobs.fail(connection, job, self._name, cause, None if gave_up else retry_at)


def _cause(error: Exception) -> str:
    # Another library's message might quote the text that it was given.
    return storable(str(error)) if isinstance(error, StilltrueError) else f"{type(error).__name__}."


class FlushTimeoutError(StilltrueError, TimeoutError):
    """`flush` ran out of time."""
