"""Takes every scope through the steps, on request or whenever the last pass is old enough."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._storage.index.opening import Index
from stilltrue._storage.ledger import jobs, scopes, settings
from stilltrue._storage.ledger.database import Ledger
from stilltrue._upkeep.consolidation.fading import fade
from stilltrue._upkeep.consolidation.merging import merge
from stilltrue._upkeep.consolidation.promotion import promote
from stilltrue._upkeep.consolidation.retention import delete_old
from stilltrue._upkeep.consolidation.scope_pass import ScopePass
from stilltrue._upkeep.consolidation.settling import disputed, note_freed, settle
from stilltrue._upkeep.leases import Lease
from stilltrue._upkeep.uses import Uses
from stilltrue._write.transaction import Transactions
from stilltrue.errors import ModelError, NotFoundError, StilltrueError, StoreError
from stilltrue.records import Change, Report

_WAIT_SECONDS = 0.2


class Consolidator:
    def __init__(
        self,
        ledger: Ledger,
        index: Index,
        transactions: Transactions,
        uses: Uses,
        embedder: CheckedEmbedder,
        models: LocalModels,
        retention: timedelta | None,
    ) -> None:
        self._ledger = ledger
        self._transactions = transactions
        self._steps: list[Callable[[ScopePass], None]] = [
            partial(delete_old, retention=retention, ledger=ledger, index=index),
            partial(promote, ledger=ledger, embedder=embedder, models=models),
            merge,
            settle,
            partial(fade, models=models),
        ]
        self._uses = uses
        self.stopping = threading.Event()

    def run(self, *, dry_run: bool) -> Report:
        """Waits its turn if another process is at it."""
        if dry_run:
            return self._every_scope(self._check_open, dry_run=True)
        lease = Lease(self._ledger, self._transactions.now)
        while not lease.take():
            self.stopping.wait(_WAIT_SECONDS)
            self._check_open()
        try:
            return self._holding(lease)
        finally:
            lease.release()

    def run_if_due(self, every: timedelta) -> Report | None:
        lease = Lease(self._ledger, self._transactions.now)
        if not (self._is_due(every) and lease.take()):
            return None
        try:
            return self._holding(lease) if self._is_due(every) else None
        finally:
            lease.release()

    def _is_due(self, every: timedelta) -> bool:
        with self._ledger.read() as connection:
            last = settings.finished_at(connection)
        return last is None or abs(self._transactions.now() - last) >= every

    def _check_open(self) -> None:
        if self.stopping.is_set():
            raise StoreError("This Memory is closed. The next consolidation does what is left.")

    def _holding(self, lease: Lease) -> Report:
        def keep_alive() -> None:
            self._check_open()
            lease.renew()

        began = self._transactions.now()
        report = self._every_scope(keep_alive, dry_run=False)
        with self._ledger.write() as connection:
            settings.finish(connection, began)
        return report

    def _every_scope(self, keep_alive: Callable[[], None], *, dry_run: bool) -> Report:
        with self._ledger.read() as connection:
            names = [scope.name for scope in scopes.every(connection)]
        changes: dict[str, tuple[Change, ...]] = {}
        outage = None
        for name in names:
            keep_alive()
            try:
                with suppress(NotFoundError):  # erased meanwhile
                    if found := self._one_scope(name, keep_alive, dry_run=dry_run):
                        changes[name] = found
            except ModelError as error:
                outage = error  # the other scopes' retention limits still apply
        if outage:
            raise outage
        counts = Counter(change.action for found in changes.values() for change in found)
        return Report(dry_run=dry_run, scopes=len(names), changes=changes, **counts)

    def _one_scope(
        self, name: str, keep_alive: Callable[[], None], *, dry_run: bool
    ) -> tuple[Change, ...]:
        now = self._transactions.now()
        used = self._uses.count(name, dry_run=dry_run)
        with self._ledger.read() as connection:
            if (scope := scopes.find(connection, name)) is None:
                return ()
            last = settings.of_scope(connection, scope)
            changed = set(scopes.changed_since(connection, scope, last.version if last else 0))
            queue = [job for job in jobs.queued(connection) if job.scope == name and job.due_at]
        busy = {job.episode_key for job in queue}
        one = ScopePass(
            transactions=self._transactions,
            scope=name,
            now=now,
            last=last.at if last else None,
            changed=changed,
            busy=busy,
            dry_run=dry_run,
            keep_alive=keep_alive,
        )
        were_disputed = disputed(one)
        for step in self._steps:
            step(one)
        if one.changes:
            note_freed(one, were_disputed)
        deleted = {change.id for change in one.changes if change.action == "deleted"}
        for episode in (each for each in used if each.id not in deleted):
            one.note(episode.id, "reinforced", episode.text, "recalled")
        if not dry_run:
            # Last, so that a pass that is killed is done again.
            with self._ledger.write() as connection:
                locked = scopes.lock(connection, name, create=False)
                if locked and locked.key == scope.key:
                    scopes.log_changes(connection, locked, busy)  # passed over, so still new
                    settings.record(connection, locked, settings.Progress(scope.version, now))
        return tuple(one.changes)


_LOOK_SECONDS = 60.0
_RETRY_SECONDS = 900.0
_CLOSE_SECONDS = 5.0
logger = logging.getLogger("stilltrue.consolidation.schedule")  # the documented name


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
