"""Builds the parts of an open store, and hands each one what it needs."""

import logging
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.local import LocalModels
from stilltrue._models.tokenizer import CountTokens
from stilltrue._reader.interface import Reader
from stilltrue._reader.llm.errors import LLM
from stilltrue._reader.local.reader import LocalReader
from stilltrue._recall.recall import Recaller
from stilltrue._storage.index.opening import open_index
from stilltrue._storage.ledger import settings
from stilltrue._storage.ledger.backend import READ_SECONDS
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.records import Author
from stilltrue._storage.views import Views
from stilltrue._upkeep import jobs
from stilltrue._upkeep.consolidation.runner import Consolidator, Schedule
from stilltrue._upkeep.reread import Rereader
from stilltrue._upkeep.uses import Uses
from stilltrue._upkeep.worker import Handler, Worker
from stilltrue._write.observe import Writer
from stilltrue._write.reading import Interpreter
from stilltrue._write.screening import Admission
from stilltrue._write.transaction import ANALYSE, REFINE, Transaction, Transactions
from stilltrue.errors import InputError, ModelError
from stilltrue.policy import Policy
from stilltrue.servers import Qdrant

Clock = Callable[[], datetime]

_open: "weakref.WeakSet[Parts]" = weakref.WeakSet()
# A child must neither use nor tidy away what its parent has open.
_inherited: list[object] = []
_forking: "list[Parts]" = []
_fork_lock = threading.Lock()
logger = logging.getLogger(__name__)


class Lifetime:
    """Lasts until the store is closed or the process forks, for what must last no longer."""


class Parts:
    """Only `Memory`, `Scope` and the ways in see this. `place` is a folder or a database's URL."""

    def __init__(
        self,
        place: Path | str,
        *,
        folder: Path | None,
        qdrant: Qdrant | None,
        embedder: CheckedEmbedder,
        count_tokens: CountTokens,
        clock: Clock | None,
        policy: Policy,
        reader: Reader | None,
        llm: LLM | None,
        consolidate_every: timedelta | None,
    ) -> None:
        self.folder, self.embedder, self.count_tokens = folder, embedder, count_tokens
        self.now = now = partial(_now, clock)
        self.lifetime = Lifetime()
        self.models = models = LocalModels(embedder)
        self.interpreter = Interpreter(
            reader or LocalReader(models), Author.LOCAL, embedder, models
        )
        self.admission = Admission(policy, models)
        self.ledger = ledger = Ledger(place)
        try:
            self.index = index = open_index(
                ledger, folder, qdrant, lambda name: self.worker.index_later(name)
            )
            # A recall mustn't queue for long behind threads that a server keeps waiting.
            patience = READ_SECONDS if isinstance(place, str) or qdrant else -1
            self.views = views = Views(ledger, index.encodings, index.unload, patience)
            self.transactions = transactions = Transactions(views, now, embedder, self._committed)
            self.writer = Writer(transactions, self.admission, self.interpreter)
            self.rereader = Rereader(ledger, views, transactions, self.interpreter)
            self._handlers: dict[str, Handler] = {
                ANALYSE: partial(jobs.complete, transactions, self.interpreter, embedder)
            }
            self.worker: Worker = Worker(ledger, index, now, self._handlers)
            self._check_embedder()
            if llm is None:
                self.worker.resume()
            else:
                self.use_llm(llm)
        except BaseException:
            ledger.close()
            raise
        self.recaller = Recaller(ledger, views, index, embedder, models, count_tokens, now)
        self.uses = Uses(transactions)
        self.consolidator = Consolidator(
            ledger, index, transactions, self.uses, embedder, models, policy.retention
        )
        self._schedule = consolidate_every and Schedule(self.consolidator, consolidate_every)
        _open.add(self)

    def close(self) -> None:
        try:
            if not self.ledger.closed:
                self.consolidator.stopping.set()
                if self._schedule:
                    self._schedule.join()
                self.uses.close()
                self.worker.close()
        finally:
            _open.discard(self)
            try:
                self.index.close()
            finally:
                self.ledger.close()
                self.views.clear()
                self.lifetime = Lifetime()

    def use_llm(self, llm: LLM) -> None:
        """The first one given stays, so an adapter that is built for each request costs nothing."""
        if self.rereader.llm:
            return
        from stilltrue._reader.llm.reader import LLMReader

        def count(amounts: Mapping[str, int]) -> None:
            if counted := {name: amount for name, amount in sorted(amounts.items()) if amount}:
                with self.ledger.write() as connection:
                    for name, amount in counted.items():
                        settings.count(connection, f"llm_{name}", amount)

        reader = LLMReader(llm, self.models, self.count_tokens, count)
        self.rereader.llm = second = Interpreter(reader, Author.LLM, self.embedder, self.models)
        self._handlers[REFINE] = partial(jobs.refine, self.transactions, self.ledger, second)
        self.writer.has_llm = True
        self.worker.resume()

    def _check_embedder(self) -> None:
        with self.ledger.read() as connection:
            name, _ = settings.embedder(connection)
        try:
            self.embedder.require(name)
        except ModelError as error:
            # Opening has to succeed, or nobody could call reindex().
            logger.warning("%s", error)

    def _committed(self, transaction: Transaction) -> None:
        if transaction.has_jobs:
            self.worker.wake()
        view = transaction.view
        self.index.note(view.scope, len(transaction.touched), len(view.episodes))


def _now(clock: Clock | None) -> datetime:
    moment = clock() if clock else datetime.now(UTC)
    if not isinstance(moment, datetime):
        raise InputError(f"The clock must return a datetime, not {type(moment).__name__}.")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _before_fork() -> None:
    _fork_lock.acquire()
    _forking.extend(_open)
    for parts in _forking:
        parts.ledger.before_fork()


def _after_fork(*, in_child: bool) -> None:
    try:
        for parts in _forking:
            parts.ledger.after_fork(in_child=in_child)
            if in_child:
                _inherited.extend([parts.index.after_fork(), parts.lifetime])
                parts.views.clear()
                parts.lifetime = Lifetime()
    finally:
        _forking.clear()
        _fork_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=partial(_after_fork, in_child=False),
        after_in_child=partial(_after_fork, in_child=True),
    )
