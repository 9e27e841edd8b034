"""Makes the scopes' snapshots, and renews them as the ledger moves on."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
from filelock import Timeout

from stilltrue._storage.index import folders
from stilltrue._storage.index.edge import EdgeEngine
from stilltrue._storage.index.engine import points_of
from stilltrue._storage.index.snapshots import DamagedError, Snapshot, Stamp, kept_scopes
from stilltrue._storage.ledger import changes, claims, scopes, settings
from stilltrue._storage.ledger.columns import Halves
from stilltrue._storage.ledger.database import Connection, Ledger
from stilltrue._storage.ledger.statements import in_chunks
from stilltrue._storage.records import StoredScope, episode_key_of
from stilltrue.errors import StoreError

# A snapshot is renewed once so many episodes have changed. A scope with fewer has none.
TAIL = 256
_LONGEST_TAIL = 4_096  # during an import
# Edge holds the GIL, so a large load goes in steps that let other threads run.
_EPISODES_PER_STEP = 32
_EPISODES_PER_COMPACTION = 8_192
_LOCK_SECONDS = 120
logger = logging.getLogger(__name__)


class Keeper:
    """Looks after the snapshots in `parent`."""

    def __init__(self, ledger: Ledger, parent: Path) -> None:
        self._ledger = ledger
        self._parent = parent
        self._unkept: dict[int, int] = {}  # about how many changes each snapshot lacks
        self._renewing: threading.Thread | None = None

    def start(self, scope_key: int, dimensions: int, *, mend: bool) -> tuple[EdgeEngine, int]:
        """A private shard for the scope, and the version that it holds."""
        snapshot = Snapshot(self._parent, scope_key)
        if is_due := mend or self._lag(snapshot, scope_key) >= 2 * TAIL:
            with suppress(Timeout), snapshot.locked(_LOCK_SECONDS):  # or it has more to catch up
                self._renew(snapshot, scope_key, purge=mend)
        folder = folders.OwnFolder(self._parent, holding=scope_key)
        engine, version = self._copy(snapshot, folder, scope_key, dimensions)
        if version or is_due:
            return engine, version
        engine.close()  # the snapshot was being replaced just then
        return self.start(scope_key, dimensions, mend=True)

    def encodings(self, connection: Connection, scope: StoredScope) -> tuple[list[int], Halves]:
        kept = Snapshot(self._parent, scope.key).encodings()
        if not (kept and kept[1] and kept[0].is_in_the_past_of(connection, scope)):
            return claims.all_encodings(connection, scope)
        stamp, keys, matrix = kept
        changed = set(scopes.changed_since(connection, scope, stamp.version))
        new, vectors = claims.encodings(connection, changed)
        rows = [row for row, key in enumerate(keys) if episode_key_of(key) not in changed]
        parts = [matrix[rows], vectors] if new else [matrix[rows]]
        return [keys[row] for row in rows] + new, np.concatenate(parts)

    def note(self, scope_key: int, changed: int, size: int) -> None:
        if size < TAIL:
            return
        # What other processes have left is not known until it is first looked at.
        self._unkept[scope_key] = unkept = self._unkept.get(scope_key, _LONGEST_TAIL) + changed
        if changed >= TAIL // 4:  # an import, which would outrun a thread
            if unkept >= min(max(TAIL, size // 4), _LONGEST_TAIL):
                self._renew_if_due(scope_key)
        elif unkept >= TAIL and not (self._renewing and self._renewing.is_alive()):
            # No reply waits for it, but the process's exit does.
            thread = threading.Thread(
                target=self._renew_if_due, args=[scope_key], name="stilltrue", daemon=False
            )
            thread.start()
            self._renewing = thread

    def finish(self) -> None:
        """Renews those that are due, such as the ones that an import has left behind."""
        if self._renewing:
            self._renewing.join()
        for key, unkept in list(self._unkept.items()):
            if unkept >= TAIL:
                self._renew_if_due(key)

    def purge(self, scope_key: int) -> None:
        """Leaves no byte of a deleted point in the scope's snapshot."""
        if (snapshot := Snapshot(self._parent, scope_key)).has_been_locked:
            with snapshot.locked(_LOCK_SECONDS):
                try:
                    if snapshot.exists:
                        self._renew(snapshot, scope_key, purge=True)
                except Exception as error:
                    logger.warning("The kept index is removed, to be made again: %s", error)
                    snapshot.discard()

    def erase(self, scope_key: int) -> None:
        self._unkept.pop(scope_key, None)
        if (snapshot := Snapshot(self._parent, scope_key)).has_been_locked:
            with snapshot.locked(_LOCK_SECONDS):
                snapshot.erase()

    def outdated(self) -> tuple[set[int], list[StoredScope]]:
        """The scopes that were erased, and those that forgot something, since they were kept.

        Another host did that, or a process that was killed before it had finished.
        """
        if not (kept := kept_scopes(self._parent)):
            return set(), []
        with self._ledger.read() as connection:
            living = {scope.key: scope for scope in scopes.every(connection)}
            return kept - living.keys(), [
                living[key]
                for key in kept & living.keys()
                if (stamp := Snapshot(self._parent, key).stamp())
                and stamp.buried != scopes.count_buried(connection, living[key])
            ]

    def _copy(
        self, snapshot: Snapshot, folder: folders.OwnFolder, scope_key: int, dimensions: int
    ) -> tuple[EdgeEngine, int]:
        """An empty shard, at version 0, if the snapshot is not of this scope's past."""
        try:
            stamp = snapshot.stamp()
            with self._ledger.read() as connection:
                scope = changes.scope_with_key(connection, scope_key)
                is_usable = stamp and scope and stamp.is_in_the_past_of(connection, scope)
            if not (stamp and is_usable and stamp.dimensions == dimensions):
                return EdgeEngine(folder, dimensions), 0
            if snapshot.copy_to(folder.shard) != stamp:
                raise DamagedError("it was replaced as it was read")
            return EdgeEngine(folder, dimensions), stamp.version
        except BaseException:
            folder.remove()
            raise

    def _lag(self, snapshot: Snapshot, scope_key: int) -> int:
        """How many episodes have changed since it was made, or very many if it won't do."""
        stamp = snapshot.stamp()
        with self._ledger.read() as connection:
            if (scope := changes.scope_with_key(connection, scope_key)) is None:
                return 0
            if not (
                stamp
                and stamp.is_in_the_past_of(connection, scope)
                and stamp.buried == scopes.count_buried(connection, scope)
                and stamp.dimensions == _dimensions(connection)
            ):
                return _LONGEST_TAIL
            return len(scopes.changed_since(connection, scope, stamp.version, _LONGEST_TAIL))

    def _renew_if_due(self, scope_key: int) -> None:
        """Never raises, as the writes have succeeded, and a search can do without it."""
        snapshot, self._unkept[scope_key] = Snapshot(self._parent, scope_key), 0
        try:
            if (lag := self._lag(snapshot, scope_key)) < TAIL:
                self._unkept[scope_key] = lag
                return
            with suppress(Timeout), snapshot.locked(0):  # another process is at it
                self._renew(snapshot, scope_key)
        except Exception as error:
            logger.warning("The index can't be kept on disk, so a first recall is slow: %s", error)

    def _renew(self, snapshot: Snapshot, scope_key: int, *, purge: bool = False) -> None:
        """The snapshot must be locked."""
        if not purge and self._lag(snapshot, scope_key) < TAIL:
            return
        former = snapshot.stamp()
        with self._ledger.read() as connection:
            dimensions = _dimensions(connection)
        # Its folder isn't marked as a holder, since whoever forgets waits for the lock instead.
        own = partial(folders.OwnFolder, self._parent)
        try:
            engine, since = self._copy(snapshot, own(), scope_key, dimensions)
        except StoreError:
            raise
        except Exception as error:
            logger.warning("The kept index can't be opened (%s), and is being rebuilt.", error)
            engine, since = EdgeEngine(own(), dimensions), 0
        with closing(engine):
            with self._ledger.read() as connection:
                if (scope := changes.scope_with_key(connection, scope_key)) is None:
                    snapshot.discard()
                    return
                stamp = Stamp.of(connection, scope, dimensions)
                changed = scopes.changed_since(connection, scope, since)
                encodings = self.encodings(connection, scope)
            for keys in in_chunks(changed, _EPISODES_PER_COMPACTION):
                feed(self._ledger, engine, scope, keys)
                engine.compact()
            engine.finish(purge=purge or bool(former and former.buried != stamp.buried))
            snapshot.replace(engine.folder.shard, stamp, *encodings)
        self._unkept[scope_key] = 0


def feed(ledger: Ledger, engine: EdgeEngine, scope: StoredScope, changed: Sequence[int]) -> None:
    """Replaces the points of those episodes."""
    for keys in in_chunks(changed, _EPISODES_PER_STEP):
        with ledger.read() as connection:
            points = points_of(connection, scope, keys)
        engine.delete(scope.key, keys)
        engine.add(scope.key, points)


def _dimensions(connection: Connection) -> int:
    return settings.embedder(connection)[1] or 1
