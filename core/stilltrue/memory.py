"""The entry point: a store of memories."""

import os
from collections.abc import Callable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from stilltrue._arguments import checked_scope, checked_words
from stilltrue._asynchronous import twin
from stilltrue._limits import NAME_CHARACTERS
from stilltrue._models.embedder import CheckedEmbedder, Embedder
from stilltrue._models.tokenizer import CountTokens, token_counter
from stilltrue._parts import Clock, Parts
from stilltrue._reader.interface import Reader
from stilltrue._storage.ledger import scopes
from stilltrue._upkeep.health import stats
from stilltrue._upkeep.reread import reindex
from stilltrue.errors import InputError, NotFoundError
from stilltrue.policy import Policy
from stilltrue.records import Report, Rereading, Stats
from stilltrue.scope import Scope
from stilltrue.servers import Qdrant, QdrantLike


class Memory:
    """Opens the store in the folder `path`, and makes it if need be.

    Threads may share one `Memory`, and processes may share one folder. With `database_url` the
    store is in PostgreSQL, which hosts may share, and `path` is optional. With `qdrant` its index
    is on a Qdrant server. With `llm`, a model reads each message again in the background.
    With `consolidate_every`, one of the processes that ask for it consolidates that often.
    `reader` finds the claims in messages, in place of the local one.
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
        reader: Reader | None = None,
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
        if reader is not None:
            if not callable(getattr(reader, "read", None)) or isinstance(reader, type):
                raise InputError(
                    "`reader` must be an object with a `read(messages, known)` method."
                )
            for field in ("name", "version"):
                checked_words(
                    getattr(reader, field, None), f"A reader's `{field}`", NAME_CHARACTERS // 4
                )
        folder = None if path is None else Path(path).expanduser().absolute()
        if (place := folder if database_url is None else database_url) is None:
            raise InputError(
                'Give the store\'s folder, as in Memory("./memory"), or a `database_url`.'
            )
        self._parts = Parts(
            place,
            folder=folder,
            qdrant=qdrant if isinstance(qdrant, Qdrant | None) else Qdrant(qdrant),
            embedder=CheckedEmbedder(embedder),
            count_tokens=token_counter(tokenizer),
            clock=clock,
            policy=policy or Policy(),
            reader=reader,
            llm=llm,
            consolidate_every=consolidate_every,
        )

    def scope(self, name: str, shared: Iterable[str] = ()) -> Scope:
        """The memory of one user, team or agent, which also reads the scopes in `shared`."""
        return Scope(self, name, shared)

    def scopes(self) -> list[str]:
        """The names of the scopes that have been written to."""
        with self._parts.ledger.read() as connection:
            return [scope.name for scope in scopes.every(connection)]

    def flush(self, timeout: float | None = None) -> None:
        """Waits for background work. Raises if any failed, which stays queued."""
        self._parts.worker.flush(timeout)

    def consolidate(self, *, dry_run: bool = False) -> Report:
        """The nightly pass: reinforces, merges, settles disputes, fades and applies retention."""
        return self._parts.consolidator.run(dry_run=dry_run)

    def stats(self) -> Stats:
        """Counts what the store holds, and its background work. It reads every scope."""
        return stats(self._parts.ledger, self._parts.views, self._parts.now())

    def reindex(self) -> int:
        """Embeds every message again with this embedder, and returns how many there are."""
        return reindex(self._parts.ledger, self._parts.transactions, self._parts.embedder)

    def reread(
        self,
        scope: str | None = None,
        *,
        dry_run: bool = False,
        on_progress: Callable[[str, int, int], None] | None = None,
    ) -> Rereading:
        """Has the present reader read what another one did, in one scope or in all.

        What users decided stands. `on_progress` takes a scope's name, messages done, and total.
        """
        names = self.scopes()
        if scope is not None and checked_scope(scope) not in names:
            raise NotFoundError(f"Nothing is stored in the scope {scope!r}.")
        return self._parts.rereader.run(
            names if scope is None else [scope], on_progress, dry_run=dry_run
        )

    def close(self) -> None:
        """Releases the store. Queued work goes on when it is next opened."""
        self._parts.close()

    ascopes = twin(scopes)
    aflush = twin(flush)
    aconsolidate = twin(consolidate)
    astats = twin(stats)
    areindex = twin(reindex)
    areread = twin(reread)
    aclose = twin(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
