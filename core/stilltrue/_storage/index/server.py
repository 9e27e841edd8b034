"""Keeps a Qdrant collection, which all hosts share, in step with the change log.

Each scope's cursor is a point in the collection, so it is lost or rolled back with what it covers.
"""

import hashlib
import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from stilltrue._storage.index.engine import Cursor, Embedding, Search, UnreachableError, points_of
from stilltrue._storage.ledger import changes, claims, scopes, settings
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.records import StoredScope
from stilltrue.errors import StoreError
from stilltrue.servers import Qdrant

if TYPE_CHECKING:
    from stilltrue._storage.index.qdrant import QdrantEngine

T = TypeVar("T")

_EPISODES_PER_STEP = 128
# Each holds a connection while Qdrant answers, and the others must be left some.
_MOST_FEEDERS = 6
_COLLECTION = 0  # the mutex for making it; a scope's is its key
_STORE_ID = "id"
logger = logging.getLogger(__name__)


class ServerIndex:
    """`on_lag` takes the name of a scope whose changes are to be sent in the background."""

    def __init__(self, ledger: Ledger, qdrant: Qdrant, on_lag: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._qdrant = qdrant
        self._on_lag = on_lag
        self._lock = threading.Lock()
        self._feeders = threading.Semaphore(_MOST_FEEDERS)
        self._engine: QdrantEngine | None = None
        self._prepared: Embedding | None = None
        self._unerased: set[int] = set()
        self._silence = (0.0, "")  # until when searches don't ask, and why

    def search(
        self, scope: StoredScope, dimensions: int, searches: Sequence[Search]
    ) -> list[dict[int, float]]:
        began, patience = time.monotonic(), self._qdrant.timeout
        if began < self._silence[0]:
            raise UnreachableError(self._silence[1])

        def current(engine: "QdrantEngine") -> list[dict[int, float]] | None:
            behind = not _covers(engine.cursor(scope.key), scope)
            if behind and not self._feed(engine, scope, began + patience):
                return None
            return engine.search(scope, searches)

        try:
            with self._ledger.aside():
                results = self._run(current)
        except UnreachableError as error:
            if (now := time.monotonic()) - began >= patience:  # spare the next replies that wait
                self._silence = (now + patience, str(error))
            raise
        if results is None:
            self._on_lag(scope.name)
            raise StoreError("The index is still catching up. Call flush() to wait for it.")
        return results

    def encodings(self, connection: Connection, scope: StoredScope) -> tuple[list[int], Halves]:
        return claims.all_encodings(connection, scope)

    def note(self, scope: StoredScope, changed: int, size: int) -> None:
        self._on_lag(scope.name)

    def apply(self, scope: StoredScope) -> None:
        for key in list(self._unerased):
            self.erase(key)
        self._run(lambda engine: self._feed(engine, scope, math.inf))

    def erase(self, scope_key: int) -> None:
        self._unerased.add(scope_key)
        try:
            self._run(lambda engine: self._step(engine, scope_key))
        except StoreError as error:
            raise StoreError(
                f"The text is erased, but its vectors are still in the index. {error} "
                "Then call flush() to remove them."
            ) from error
        self._unerased.discard(scope_key)

    def catch_up(self, deadline: float = math.inf) -> bool:
        def everything(engine: "QdrantEngine") -> bool:
            cursors = {cursor.scope_key: cursor for cursor in engine.cursors()}
            with self._ledger.read() as connection:
                living = {scope.key: scope for scope in scopes.every(connection)}
            for key in cursors.keys() - living.keys():
                self._step(engine, key)
            return all(
                _covers(cursors.get(key), scope) or self._feed(engine, scope, deadline)
                for key, scope in living.items()
            )

        return self._run(everything)

    def unload(self, scope_key: int) -> None:
        """The process holds nothing for a scope."""

    def after_fork(self) -> object:
        engine, self._engine, self._prepared = self._engine, None, None
        self._lock, self._feeders = threading.Lock(), threading.Semaphore(_MOST_FEEDERS)
        return engine

    def close(self) -> None:
        with self._lock:
            engine, self._engine = self._engine, None
        if engine is not None:
            engine.close()

    def _run(self, work: "Callable[[QdrantEngine], T]") -> T:
        """A refusal may mean that the collection has gone, so it is checked and tried again."""
        with self._lock:
            if self._engine is None:
                from stilltrue._storage.index.qdrant import QdrantEngine

                with self._ledger.read() as connection:
                    store_id = settings.read(connection).get(_STORE_ID)
                if store_id is None:
                    raise StoreError("The store was replaced while it was open. Open it again.")
                self._engine = QdrantEngine(self._qdrant, store_id)
            engine = self._engine
        if self._prepared is None:
            with self._turn():
                self._prepare(engine)
        try:
            result = work(engine)
        except UnreachableError:
            raise
        except StoreError as error:
            logger.warning("The index failed, and is being checked: %s", error)
            with self._turn():
                self._prepare(engine)
            result = work(engine)
        self._silence = (0.0, "")
        return result

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._feeders.acquire(timeout=self._qdrant.timeout):
            raise UnreachableError("The Qdrant server is too slow to keep up. Check its load.")
        try:
            yield
        finally:
            self._feeders.release()

    def _prepare(self, engine: "QdrantEngine") -> None:
        self._prepared = None
        with self._ledger.mutex(_COLLECTION):
            # Read under the mutex, or a slow host could undo another's change of embedder.
            with self._ledger.read() as connection:
                embedding = _embedding(connection)
            engine.prepare(embedding)
            self._prepared = embedding

    def _feed(self, engine: "QdrantEngine", scope: StoredScope, deadline: float) -> bool:
        """Returns whether the index reached the scope's version in time."""
        while (reached := self._step(engine, scope.key)) and reached < changes.end_of(scope):
            if time.monotonic() >= deadline:
                return False
        return True

    def _step(self, engine: "QdrantEngine", scope_key: int) -> changes.Position | None:
        """Applies one page of the log, and returns where the next starts if there is more.

        The ledger is read under the scope's mutex, so no host writes older rows over newer ones.
        """
        with self._turn(), self._ledger.mutex(scope_key):
            with self._ledger.read() as connection:
                scope, embedding = (
                    changes.scope_with_key(connection, scope_key),
                    _embedding(connection),
                )
            if embedding != self._prepared:
                self._prepare(engine)
            if scope is None:
                engine.drop(scope_key)
                return None
            cursor = engine.cursor(scope_key)
            if (
                not cursor
                or cursor.stamp != _stamp(scope)
                or cursor.position > changes.end_of(scope)
            ):
                cursor = Cursor(scope_key, _stamp(scope), changes.START)
                engine.place(cursor)
            if cursor.position == changes.START:
                engine.clear(scope_key)
            with self._ledger.read() as connection:
                keys, following = changes.page(
                    connection, scope, cursor.position, _EPISODES_PER_STEP
                )
                points = points_of(connection, scope, keys)
            engine.replace(scope_key, keys, points)
            if following != cursor.position:
                engine.advance(cursor, following)
            return following if following < changes.end_of(scope) else None


def identify(ledger: Ledger) -> None:
    """Gives the store the id that marks its collection. A search can't: it mustn't write."""
    with ledger.read() as connection:
        if _STORE_ID in settings.read(connection):
            return
    with ledger.write() as connection:
        settings.write_once(connection, _STORE_ID, uuid.uuid4().hex)


def _covers(cursor: Cursor | None, scope: StoredScope) -> bool:
    """One that is ahead is checked too: the ledger may have been restored from a backup."""
    return cursor == Cursor(scope.key, _stamp(scope), changes.end_of(scope))


def _stamp(scope: StoredScope) -> str:
    """Tells apart two scopes that a restored ledger gave the same key."""
    return hashlib.blake2b(scope.secret, digest_size=8, person=b"cursor").hexdigest()


def _embedding(connection: Connection) -> Embedding:
    name, size = settings.embedder(connection)
    return Embedding(name or "none", size or 1)
