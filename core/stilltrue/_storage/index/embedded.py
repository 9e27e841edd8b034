"""Keeps this process's shard in step with the change log."""

import logging
import math
import threading
from collections.abc import Sequence
from pathlib import Path

from stilltrue._storage.index.edge import EdgeEngine, remove_abandoned_shards, temporary_parent
from stilltrue._storage.index.engine import Search, points_of
from stilltrue._storage.ledger import scopes
from stilltrue._storage.ledger.database import Ledger
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import StoredScope
from stilltrue.errors import StoreError

# Edge holds the GIL, so a large load goes in steps that let other threads run.
_EPISODES_PER_STEP = 128
logger = logging.getLogger(__name__)


class EmbeddedIndex:
    """Loads a scope on its first search, and applies its changes before each later one."""

    def __init__(self, ledger: Ledger, folder: Path | None) -> None:
        self._ledger = ledger
        self._folder = folder
        self._lock = threading.RLock()
        self._engine: EdgeEngine | None = None
        self._dimensions = 0
        self._versions: dict[int, int] = {}

    def search(
        self, scope: StoredScope, dimensions: int, searches: Sequence[Search]
    ) -> list[dict[int, float]]:
        with self._lock:
            if dimensions != self._dimensions:
                self.close()
            self._dimensions = dimensions
            try:
                return self._caught_up(scope).search(scope.key, searches, scope.secret)
            except StoreError:
                raise  # the ledger's, which no new shard would mend
            except Exception as error:
                logger.warning("The index failed (%s), and is being rebuilt.", error)
                self.close()
            try:
                return self._caught_up(scope).search(scope.key, searches, scope.secret)
            except Exception as error:
                self.close()
                raise StoreError(
                    f"The index can't be built in {self._folder or 'the temporary folder'}: "
                    f"{error}. "
                    "Check that you may write there, and that the disk has room."
                ) from error

    def apply(self, scope: StoredScope) -> None:
        with self._lock:
            if scope.key in self._versions:
                self.search(scope, self._dimensions, [])

    def erase(self, scope_key: int) -> None:
        # Edge only marks a point as deleted, so the whole shard goes.
        self.close()
        try:
            remove_abandoned_shards(self._folder or temporary_parent())
        except OSError as error:
            raise StoreError(f"Old index files can't be removed: {error}. Delete them.") from error

    def catch_up(self, deadline: float = math.inf) -> bool:
        return True  # a private shard catches up when it is searched

    def unload(self, scope_key: int) -> None:
        with self._lock:
            if self._engine is not None and self._versions.pop(scope_key, None) is not None:
                try:
                    self._engine.drop(scope_key)
                except Exception as error:
                    logger.warning("The index failed (%s), and will be rebuilt.", error)
                    self.close()

    def after_fork(self) -> object:
        engine, self._engine, self._versions = self._engine, None, {}
        self._lock = threading.RLock()
        return engine

    def close(self) -> None:
        """Deletes the shard. A later search makes another."""
        with self._lock:
            engine, self._engine, self._versions = self._engine, None, {}
            if engine is not None:
                try:
                    engine.close()
                except Exception as error:
                    logger.warning("The discarded index didn't close cleanly: %s", error)

    def _caught_up(self, scope: StoredScope) -> EdgeEngine:
        if self._engine and scope.key not in self._versions and self._engine.is_mostly_dead():
            self.close()
        if self._engine is None:
            self._engine = EdgeEngine(self._folder or temporary_parent(), self._dimensions)
        loaded = self._versions.get(scope.key, 0)
        if loaded < scope.version:
            # Noted first, so that a load that is cut short is replaced and not added to.
            has_points, self._versions[scope.key] = scope.key in self._versions, loaded
            with self._ledger.read() as connection:
                changed = scopes.changed_since(connection, scope, loaded)
                for keys in in_chunks(changed, _EPISODES_PER_STEP):
                    if has_points:
                        self._engine.delete(scope.key, keys)
                    self._engine.add(scope.key, points_of(connection, scope, keys))
            self._versions[scope.key] = scope.version
        return self._engine
