"""Keeps this process's shards in step with the change log."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stilltrue._storage.index import folders
from stilltrue._storage.index.edge import EdgeEngine
from stilltrue._storage.index.engine import Search
from stilltrue._storage.index.items import ITEMS
from stilltrue._storage.index.keeper import TAIL, Keeper, feed
from stilltrue._storage.ledger import changes, claims, scopes
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.records import StoredScope
from stilltrue.errors import StoreError

_MOST_SHARDS = 256
_TRIES = 3
logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Loaded:
    """A scope in a shard. Hold `lock` to change it."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    engine: EdgeEngine | None = None
    secret: bytes = b""
    version: int = 0
    buried: int = 0
    used: float = 0.0


class EmbeddedIndex:
    """Opens a scope on its first search, and applies its changes before each later one.

    A large scope has a shard of its own, which starts as a copy of its snapshot. Small ones share
    one. With no `folder`, shards are in the temporary one, and nothing is kept between runs.
    """

    def __init__(self, ledger: Ledger, folder: Path | None) -> None:
        self._ledger = ledger
        self._folder = folder
        self._reset()

    def search(
        self, scope: StoredScope, dimensions: int, searches: Sequence[Search]
    ) -> list[dict[int, float]]:
        loaded = self._loaded.get(scope.key) or self._loaded.setdefault(scope.key, _Loaded())
        with loaded.lock:
            loaded.used = time.monotonic()
            for tries_left in reversed(range(_TRIES)):
                try:
                    if not self._followed(loaded, scope, dimensions):
                        with self._ledger.aside():
                            self._open(loaded, scope.key, dimensions, mend=not tries_left)
                    if loaded.engine is None:  # the scope has been erased
                        return [{} for _ in searches]
                    return loaded.engine.search(scope.key, searches, scope.secret)
                except StoreError:
                    raise  # the ledger's, which no new shard would mend
                except Exception as error:
                    failure = error
                    if not (loaded.engine and loaded.engine.is_gone):
                        logger.warning("The index failed (%s), and is being rebuilt.", error)
                    _close(loaded.engine)
        raise StoreError(
            f"The index can't be built in {self._folder or 'the temporary folder'}: {failure}. "
            "Check that you may write there, and that the disk has room."
        ) from failure

    def encodings(self, connection: Connection, scope: StoredScope) -> tuple[list[int], Halves]:
        return (self._keeper.encodings if self._keeper else claims.all_encodings)(connection, scope)

    def note(self, scope: StoredScope, changed: int, size: int) -> None:
        if self._keeper:
            self._keeper.note(scope.key, changed, size)

    def apply(self, scope: StoredScope) -> None:
        with self._removing(scope.key):
            if self._keeper:
                self._keeper.purge(scope.key)

    def erase(self, scope_key: int) -> None:
        with self._removing(scope_key):
            if self._keeper:
                self._keeper.erase(scope_key)
            folders.remove_holders(self._parent(), ITEMS)

    def catch_up(self, deadline: float = math.inf) -> bool:
        """A private shard catches up when it is searched, so this is for the snapshots."""
        if self._keeper:
            erased, behind = self._keeper.outdated()
            for key in erased:
                self.erase(key)
            for scope in behind:
                self.apply(scope)
            self._keeper.finish()
        return True

    def unload(self, scope_key: int) -> None:
        loaded = self._loaded.get(scope_key)
        if loaded and loaded.lock.acquire(blocking=False):
            try:
                self._release(loaded, scope_key)
                self._loaded.pop(scope_key, None)
            finally:
                loaded.lock.release()

    def after_fork(self) -> object:
        engines = self._shared, self._loaded
        self._reset()
        return engines

    def close(self) -> None:
        """Deletes the private shards. A later search makes others."""
        try:
            if self._keeper and not self._ledger.closed:
                self._keeper.finish()
        finally:
            for engine in [self._shared, *(each.engine for each in list(self._loaded.values()))]:
                _close(engine)

    def _reset(self) -> None:
        self._loaded: dict[int, _Loaded] = {}
        self._keeper = Keeper(self._ledger, self._folder) if self._folder else None
        self._shared: EdgeEngine | None = None
        self._sharing = threading.Lock()
        self._has_tidied = False

    def _parent(self) -> Path:
        parent = self._folder or folders.temporary_parent()
        if not self._has_tidied:
            folders.remove_abandoned(parent)
            self._has_tidied = True
        return parent

    def _followed(self, loaded: _Loaded, scope: StoredScope, dimensions: int) -> bool:
        """Applies the scope's changes, unless it had better be opened anew."""
        engine = loaded.engine
        if not engine or engine.is_gone or engine.dimensions != dimensions:
            return False
        if loaded.secret != scope.secret:
            return False
        if loaded.version < scope.version:
            with self._ledger.read() as connection:
                changed = scopes.changed_since(connection, scope, loaded.version)
                buried = scopes.count_buried(connection, scope)
            if buried != loaded.buried:  # another host has forgotten something
                folders.remove_holders(self._parent(), scope.key)
                return False
            if self._keeper and len(changed) > 4 * TAIL:
                return False
            feed(self._ledger, engine, scope, changed)
            loaded.version = scope.version
        return True

    def _open(self, loaded: _Loaded, scope_key: int, dimensions: int, *, mend: bool) -> None:
        self._release(loaded, scope_key)
        own = [(e.used, key) for key, e in list(self._loaded.items()) if self._is_own(e.engine)]
        for _, key in sorted(own)[:-_MOST_SHARDS]:
            self.unload(key)
        with self._ledger.read() as connection:
            if (scope := changes.scope_with_key(connection, scope_key)) is None:
                return
            is_small = len(scopes.changed_since(connection, scope, 0, TAIL)) < TAIL
        parent = self._parent()
        if is_small:
            engine, since = self._shared_engine(dimensions), 0
            engine.folder.will_hold(scope_key)
        elif self._keeper:
            engine, since = self._keeper.start(scope_key, dimensions, mend=mend)
        else:
            engine, since = EdgeEngine(folders.OwnFolder(parent, scope_key), dimensions), 0
        loaded.engine, loaded.secret = engine, b""  # it counts for nothing until it is filled
        with self._ledger.read() as connection:
            scope = changes.scope_with_key(connection, scope_key)
            if scope:
                changed = scopes.changed_since(connection, scope, since)
                loaded.buried = scopes.count_buried(connection, scope)
        if scope:
            feed(self._ledger, engine, scope, changed)
            loaded.secret, loaded.version = scope.secret, scope.version
        else:
            self._release(loaded, scope_key)

    def _shared_engine(self, dimensions: int) -> EdgeEngine:
        with self._sharing:
            old = self._shared
            if not old or old.is_gone or old.dimensions != dimensions or old.is_mostly_dead():
                _close(old)
                old = self._shared = EdgeEngine(folders.OwnFolder(self._parent()), dimensions)
            return old

    def _is_own(self, engine: EdgeEngine | None) -> bool:
        return engine is not None and engine is not self._shared

    def _release(self, loaded: _Loaded, scope_key: int) -> None:
        engine, loaded.engine = loaded.engine, None
        if engine and engine is self._shared and not engine.is_gone:
            try:
                return engine.drop(scope_key)
            except Exception as error:
                logger.warning("The index failed (%s), and will be rebuilt.", error)
        return _close(engine)

    @contextmanager
    def _removing(self, scope_key: int) -> Iterator[None]:
        """Afterwards removes every process's shard that has had the scope's points.

        Edge only marks a point as deleted, so nothing less would do.
        """
        try:
            yield
            folders.remove_holders(self._parent(), scope_key)
            folders.remove_abandoned(self._parent())
        except OSError as error:
            raise StoreError(
                f"The text is gone, but old index files can't be removed: {error}. "
                "Repeat the call, or delete them."
            ) from error
        self.unload(scope_key)


def _close(engine: EdgeEngine | None) -> None:
    if engine is not None:
        try:
            engine.close()
        except Exception as error:
            logger.warning("The discarded index didn't close cleanly: %s", error)
