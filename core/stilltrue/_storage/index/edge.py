"""The embedded engine: a private, disposable Qdrant Edge shard."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import qdrant_edge as edge
from filelock import FileLock, Timeout

from stilltrue._storage.index.engine import Keywords, Point, Search, payload_of, tenant, tenants

P = ParamSpec("P")
T = TypeVar("T")

# Edge writes through memory maps, where a full disk is not an error but a fatal signal.
_SPARE_BYTES = 32 * 2**20
_TOLERATED_DEAD_POINTS = 100_000


def _unpanicked(method: Callable[P, T]) -> Callable[P, T]:
    """A damaged shard makes Rust panic, which `except Exception` would miss."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                raise RuntimeError(f"Qdrant Edge panicked: {error}") from error
            raise

    return guarded


class EdgeEngine:
    """One process's shard, in a folder of its own under `parent`."""

    def __init__(self, parent: Path, dimensions: int) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_abandoned_shards(parent)
        _require_room(parent)
        self._dimensions = dimensions
        self._added = 0
        self._folder = parent / uuid.uuid4().hex
        # The system frees the lock when the process dies, which is how others know.
        self._alive = FileLock(self._folder.with_suffix(".lock"), thread_local=False)
        self._alive.acquire()
        try:
            self._create(dimensions)
        except BaseException:
            _remove(self._folder, self._alive)
            raise

    @_unpanicked
    def _create(self, dimensions: int) -> None:
        self._folder.mkdir(mode=0o700)
        config = edge.EdgeConfig(
            vectors={"dense": edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
            sparse_vectors={"keywords": edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
            max_search_threads=1,  # more hang after a fork
            wal_enabled=False,
        )
        self._shard = edge.EdgeShard.create(str(self._folder), config)
        create_index = edge.UpdateOperation.create_field_index
        self._shard.update(create_index("tenant", edge.KeywordIndexParams(is_tenant=True)))
        self._shard.update(create_index("episode", edge.PayloadSchemaType.Integer))
        self._shard.update(create_index("at", edge.PayloadSchemaType.Float))
        self._shard.update(create_index("marks", edge.PayloadSchemaType.Keyword))

    def delete(self, scope_key: int, episode_keys: Sequence[int]) -> None:
        self._delete(edge.FieldCondition("episode", match=edge.MatchAny(list(episode_keys))))

    @_unpanicked
    def add(self, scope_key: int, points: Sequence[Point]) -> None:
        _require_room(self._folder, 8 * self._dimensions * len(points))
        converted = [_point(scope_key, point) for point in points]
        self._shard.update(edge.UpdateOperation.upsert_points(converted))
        self._added += len(points)

    @_unpanicked
    def is_mostly_dead(self) -> bool:
        """Only `optimize` frees a deleted point's room, and it stalls the whole process."""
        spare = self._added - _TOLERATED_DEAD_POINTS
        return spare > 0 and spare > 2 * self._shard.info().points_count

    @_unpanicked
    def search(
        self, scope_key: int, searches: Sequence[Search], secret: bytes = b""
    ) -> list[dict[int, float]]:
        results = (self._shard.query(_request(scope_key, each, secret)) for each in searches)
        return [{int(hit.id): hit.score for hit in hits} for hits in results]

    def drop(self, scope_key: int) -> None:
        self._delete(edge.FieldCondition("tenant", match=edge.MatchAny(tenants(scope_key))))

    @_unpanicked
    def close(self) -> None:
        try:
            self._shard.close()
        finally:
            _remove(self._folder, self._alive)

    @_unpanicked
    def _delete(self, condition: edge.FieldCondition) -> None:
        _require_room(self._folder)
        matching = edge.Filter(must=[condition])
        self._shard.update(edge.UpdateOperation.delete_points_by_filter(matching))


def temporary_parent() -> Path:
    """For a store with no folder. The name is fixed, so that dead processes' shards are found."""
    user = os.getuid() if hasattr(os, "getuid") else None
    parent = Path(tempfile.gettempdir(), f"stilltrue-index-{user or 0}")
    parent.mkdir(mode=0o700, exist_ok=True)
    if user is not None and parent.lstat().st_uid != user:
        raise PermissionError(f"{parent} belongs to another user")
    return parent


def remove_abandoned_shards(parent: Path) -> None:
    for path in {each.with_suffix(".lock") for each in parent.glob("*")}:
        lock = FileLock(path, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            continue  # its process is alive
        _remove(path.with_suffix(""), lock)


def _require_room(folder: Path, needed: int = 0) -> None:
    """Never an `OSError`, which a read of the ledger that is under way would take for its own."""
    try:
        free = shutil.disk_usage(folder).free
    except OSError as error:
        raise RuntimeError(f"the shard's folder has gone ({error.strerror})") from error
    if free < _SPARE_BYTES + needed:
        raise RuntimeError(f"the disk has under {_SPARE_BYTES >> 20} MB to spare")


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def _point(scope_key: int, point: Point) -> edge.Point:
    vectors: dict[str, edge.NamedVector] = {"keywords": edge.SparseVector(*point.keywords)}
    if point.dense is not None:
        vectors["dense"] = point.dense.tolist()
    return edge.Point(point.key, vectors, payload_of(scope_key, point))


def _request(scope_key: int, search: Search, secret: bytes) -> edge.QueryRequest:
    own = edge.FieldCondition("tenant", match=edge.MatchValue(tenant(scope_key, search.kind)))
    conditions: list[edge.ConditionType] = [own]
    conditions += [
        edge.FieldCondition("marks", match=edge.MatchAny(m)) for m in search.marks(secret)
    ]
    if search.since is not None or search.until is not None:
        period = edge.RangeFloat(gte=search.since, lte=search.until)
        conditions.append(edge.FieldCondition("at", range=period))
    if isinstance(search.query, Keywords):
        query = edge.Query.Nearest(edge.SparseVector(*search.query), using="keywords")
        params = edge.SearchParams(idf=edge.IdfParams(corpus=edge.Filter(must=[own])))
    else:
        query, params = edge.Query.Nearest(search.query.tolist(), using="dense"), None
    matching = edge.Filter(must=conditions)
    return edge.QueryRequest(search.limit, query=query, filter=matching, params=params)
