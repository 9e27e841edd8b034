"""The open store: the ledger, the index, the models and the clock that the core shares."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from stilltrue._models.embedder import CheckedEmbedder
from stilltrue._models.tokenizer import CountTokens
from stilltrue._storage.index.opening import open_index
from stilltrue._storage.index.server import identify
from stilltrue._storage.ledger import scopes, settings
from stilltrue._storage.ledger.backend import READ_SECONDS
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.records import StoredScope
from stilltrue._storage.view import View
from stilltrue._storage.views import Slot, ViewCache
from stilltrue._write.transaction import Transaction
from stilltrue.errors import InputError, ModelError, NotFoundError, StoreError
from stilltrue.policy import Policy
from stilltrue.servers import Qdrant, QdrantLike

Clock = Callable[[], datetime]

_open_stores: "weakref.WeakSet[Store]" = weakref.WeakSet()
# A child must neither use nor tidy away what its parent has open.
_inherited: list[object] = []
_forking: "list[Store]" = []
_fork_lock = threading.Lock()


class Store:
    def __init__(
        self,
        folder: Path | None,
        *,
        embedder: CheckedEmbedder,
        count_tokens: CountTokens,
        clock: Clock | None,
        policy: Policy,
        database_url: str | None = None,
        qdrant: "QdrantLike | None" = None,
    ) -> None:
        place = folder if database_url is None else database_url
        if place is None:
            raise InputError(
                'Give the store\'s folder, as in Memory("./memory"), or a `database_url`.'
            )
        self._qdrant = qdrant if isinstance(qdrant, Qdrant | None) else Qdrant(qdrant)
        # A recall mustn't queue for long behind threads that a server keeps waiting.
        self._recall_wait = READ_SECONDS if database_url or self._qdrant else -1
        self.folder = folder
        self.embedder = embedder
        self.encoder = embedder if embedder.is_default else CheckedEmbedder()
        self.count_tokens = count_tokens
        self.policy = policy
        self.refines = False  # whether an LLM reads what is written
        self.on_jobs: Callable[[], None] | None = None
        self.closed = False
        self._clock = clock or (lambda: datetime.now(UTC))
        self._ledger = Ledger(place)
        try:
            self._start_caches()
            if self._qdrant:
                identify(self._ledger)
        except BaseException:
            self._ledger.close()
            raise
        _open_stores.add(self)

    @property
    def ledger(self) -> Ledger:
        self.require_open()
        return self._ledger

    def require_open(self) -> None:
        if self.closed:
            raise StoreError("This Memory is closed. Open another.")

    def now(self) -> datetime:
        moment = self._clock()
        if not isinstance(moment, datetime):
            raise InputError(f"The clock must return a datetime, not {type(moment).__name__}.")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @contextmanager
    def reading(self, name: str, *, searching: bool = False, again: bool = False) -> Iterator[View]:
        """The scope as it stands, empty if nothing was ever written to it.

        A caller that has just read it may take it `again` without asking the ledger.
        """
        slot = self._views.slot(name)
        if not slot.lock.acquire(timeout=self._recall_wait if searching else -1):
            raise StoreError(
                f"The store at {self._ledger.location} is not answering. Check its server."
            )
        try:
            slot.searched |= searching
            yield (again and slot.view) or self._caught_up(slot, name)
        finally:
            slot.lock.release()

    @contextmanager
    def writing(self, name: str, *, create: bool = True) -> Iterator[Transaction]:
        """One atomic write to the scope. Without `create`, a missing scope is `NotFoundError`."""
        now = self.now()
        slot = self._views.slot(name)
        # The view changes before the commit, so it stays locked until after.
        with ExitStack() as until_committed:
            with self.ledger.write() as connection:
                scope = scopes.lock(connection, name, create=create)
                if scope is None:
                    raise NotFoundError(f"Nothing is stored in the scope {name!r}.")
                until_committed.enter_context(slot.lock)
                before = replace(scope, version=scope.version - 1)
                view = self._views.caught_up(slot, connection, before)
                slot.view, view.scope = None, scope  # dropped unless the write succeeds
                transaction = Transaction(connection, view, now)
                yield transaction
                transaction.settle()
            slot.view = view
        if self._qdrant:
            self._index_later(name)
        elif transaction.has_jobs and self.on_jobs:
            self.on_jobs()

    def _caught_up(self, slot: Slot, name: str) -> View:
        with self.ledger.read() as connection:
            if scope := scopes.find(connection, name):
                return self._views.caught_up(slot, connection, scope)
        self._views.discard(slot)
        return View(StoredScope(0, name, 0, b""))

    def recorded_embedder(self, connection: Connection) -> tuple[str | None, int | None]:
        """The name and size of the embedder that made the stored vectors, if there are any."""
        if recorded := settings.read(connection).get("embedder"):
            size, name = recorded.split(" ", 1)
            return name, int(size)
        return None, None

    def require_embedder(self, recorded: str | None) -> None:
        if recorded not in (None, self.embedder.name):
            raise ModelError(
                f"The store's vectors come from the embedder {recorded!r}, not "
                f"{self.embedder.name!r}. Open it with that one, or call reindex() to switch."
            )

    def accept_vectors(self, connection: Connection, size: int) -> None:
        """Records the embedder at the first write, and holds later writes to it."""
        name, known = self.recorded_embedder(connection)
        if name is None:
            settings.write_once(connection, "embedder", f"{size} {self.embedder.name}")
            name, known = self.recorded_embedder(connection)
        self.require_embedder(name)
        require_size(self.embedder, size, known)

    def close(self) -> None:
        self.closed = True
        _open_stores.discard(self)
        try:
            self.index.close()
        finally:
            self._ledger.close()
        self._start_caches()

    def _index_later(self, name: str) -> None:
        self.unindexed.add(name)
        if self.on_jobs:
            self.on_jobs()

    def _start_caches(self) -> None:
        self.unindexed: set[str] = set()  # scopes for the worker to send to a Qdrant server
        self.index = open_index(self._ledger, self.folder, self._qdrant, self._index_later)
        self._views = ViewCache(self.index.unload)


def require_store(place: Path | str) -> None:
    """Raises `NoStoreError` unless the folder or database holds a store already."""
    Ledger(place, create=False).close()


def require_size(embedder: CheckedEmbedder, size: int, known: int | None) -> None:
    if known not in (None, size):
        raise ModelError(
            f"The store's vectors have {known} dimensions, but the embedder {embedder.name!r} "
            f"now gives {size}. Call reindex() to switch."
        )


def _before_fork() -> None:
    _fork_lock.acquire()
    _forking.extend(_open_stores)
    for store in _forking:
        store._ledger.before_fork()


def _after_fork(*, in_child: bool) -> None:
    try:
        for store in _forking:
            store._ledger.after_fork(in_child=in_child)
            if in_child:
                _inherited.append(store.index)
                store._start_caches()
    finally:
        _forking.clear()
        _fork_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=partial(_after_fork, in_child=False),
        after_in_child=partial(_after_fork, in_child=True),
    )
