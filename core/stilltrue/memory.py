"""The entry point: a store of memories."""

import logging
import os
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

from stilltrue._asynchronous import twin
from stilltrue._models.embedder import CheckedEmbedder, Embedder
from stilltrue._models.tokenizer import CountTokens, token_counter
from stilltrue._parts import Clock, Store
from stilltrue._storage.ledger import jobs, scopes
from stilltrue._upkeep.consolidation.runner import Consolidator, Schedule
from stilltrue._upkeep.jobs import complete, reindex
from stilltrue._upkeep.stats import stats
from stilltrue._upkeep.uses import Uses
from stilltrue._upkeep.worker import Handler, Worker
from stilltrue._write.observe import ANALYSE, REFINE
from stilltrue.errors import InputError, ModelError
from stilltrue.policy import Policy
from stilltrue.records import Report, Stats
from stilltrue.scope import Scope
from stilltrue.servers import QdrantLike

logger = logging.getLogger(__name__)


class Memory:
    """Opens the store in the folder `path`, and makes it if need be.

    Threads may share one `Memory`, and processes may share one folder. With `database_url` the
    store is in PostgreSQL, which hosts may share, and `path` is optional. With `qdrant` its index
    is on a Qdrant server. With `llm`, a model reads each message again in the background.
    With `consolidate_every`, one of the processes that ask for it consolidates that often.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        llm: Callable[[str, dict[str, Any]], str] | None = None,
        embedder: Embedder | None = None,
        tokenizer: str | CountTokens | None = None,
        clock: Clock | None = None,
        policy: Policy | None = None,
        database_url: str | None = None,
        qdrant: "QdrantLike | None" = None,
        consolidate_every: timedelta | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike | None) or path == "":
            raise InputError('Give the store\'s folder, as in Memory("./memory").')
        if isinstance(path, str) and "://" in path:
            raise InputError("`path` is a folder. Pass a URL as `database_url` or `qdrant`.")
        if llm is not None and not callable(llm):
            raise InputError("`llm` must be a function of a prompt and a JSON schema.")
        if clock is not None and not callable(clock):
            raise InputError("`clock` must be a function that returns the time.")
        if not isinstance(policy, Policy | None):
            raise InputError("`policy` must be a stilltrue.Policy.")
        if consolidate_every is not None and not (
            isinstance(consolidate_every, timedelta) and consolidate_every > timedelta()
        ):
            raise InputError("`consolidate_every` must be a positive timedelta.")
        self._store = Store(
            None if path is None else Path(path).expanduser().absolute(),
            embedder=CheckedEmbedder(embedder),
            count_tokens=token_counter(tokenizer),
            clock=clock,
            policy=policy or Policy(),
            database_url=database_url,
            qdrant=qdrant,
        )
        handlers: dict[str, Handler] = {ANALYSE: partial(complete, self._store)}
        self._worker = Worker(self._store, handlers)
        self._store.on_jobs = self._worker.wake
        try:
            if llm is not None:
                from stilltrue._reader.llm.reader import Refiner

                handlers[REFINE] = Refiner(self._store, llm)
                self._store.refines = True
            self._resume(handlers)
        except BaseException:
            self._store.close()
            raise
        self._uses = Uses(self._store)
        self._consolidator = Consolidator(self._store, self._uses)
        self._schedule = (
            Schedule(self._consolidator, consolidate_every) if consolidate_every else None
        )

    def _resume(self, kinds: Collection[str]) -> None:
        with self._store.ledger.read() as connection:
            recorded, _ = self._store.recorded_embedder(connection)
            waiting = jobs.queued(connection, kinds)
        try:
            self._store.require_embedder(recorded)
        except ModelError as error:
            # Opening has to succeed, or nobody could call reindex().
            logger.warning("%s", error)
        if waiting:
            self._worker.wake()

    def scope(self, name: str, shared: Iterable[str] = ()) -> Scope:
        """The memory of one user, team or agent, which also reads the scopes in `shared`."""
        return Scope(self, name, shared)

    def scopes(self) -> list[str]:
        """The names of the scopes that have been written to."""
        with self._store.ledger.read() as connection:
            return [scope.name for scope in scopes.every(connection)]

    def flush(self, timeout: float | None = None) -> None:
        """Waits for background work. Raises if any failed, which stays queued."""
        self._worker.flush(timeout)

    def consolidate(self, *, dry_run: bool = False) -> Report:
        """The nightly pass: reinforces, merges, settles disputes, fades and applies retention."""
        return self._consolidator.run(dry_run=dry_run)

    def stats(self) -> Stats:
        """Counts what the store holds, and its background work. It reads every scope."""
        return stats(self._store)

    def reindex(self) -> int:
        """Embeds every message again with this embedder, and returns how many there are."""
        return reindex(self._store)

    def close(self) -> None:
        """Releases the store. Queued work goes on when it is next opened."""
        try:
            if not self._store.closed:
                self._consolidator.stopping.set()
                if self._schedule:
                    self._schedule.join()
                self._uses.close()
                self._worker.close()
        finally:
            self._store.close()

    ascopes = twin(scopes)
    aflush = twin(flush)
    aconsolidate = twin(consolidate)
    astats = twin(stats)
    areindex = twin(reindex)
    aclose = twin(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
