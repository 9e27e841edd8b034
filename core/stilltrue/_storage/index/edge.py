"""The embedded engine: a private, disposable Qdrant Edge shard."""

import shutil
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import qdrant_edge as edge

from stilltrue._storage.index.engine import Keywords, Point, Search, payload_of, tenant, tenants
from stilltrue._storage.index.folders import OwnFolder

P = ParamSpec("P")
T = TypeVar("T")

# Edge writes through memory maps, where a full disk is not an error but a fatal signal.
_SPARE_BYTES = 32 * 2**20
_TOLERATED_DEAD_POINTS = 100_000
# Merging segments stalls the process, so none grows past this.
_SEGMENT_KILOBYTES = 24_000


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
    """Opens the shard in `folder`, or makes one there. Closing it removes the folder."""

    def __init__(self, folder: OwnFolder, dimensions: int) -> None:
        self.folder = folder
        self.dimensions = dimensions
        self._added = 0
        self._is_open = False
        try:
            _require_room(folder.path)
            self._open()
        except BaseException:
            folder.remove()
            raise

    @property
    def is_gone(self) -> bool:
        """Any process may remove it, to be rid of what was forgotten."""
        return not self._is_open or self.folder.is_gone

    @_unpanicked
    def _open(self, *, purging: bool = False) -> None:
        path, config = self.folder.shard, _config(self.dimensions, purging=purging)
        if path.exists():
            self._shard = edge.EdgeShard.load(str(path), config)
        else:
            path.mkdir()
            self._shard = edge.EdgeShard.create(str(path), config)
            for name, index in _indexes().items():
                self._shard.update(edge.UpdateOperation.create_field_index(name, index))
        self._is_open = True

    @_unpanicked
    def compact(self) -> None:
        """Puts the points in segments that open at once, whatever their size."""
        _require_room(self.folder.path, 2_000 * _SEGMENT_KILOBYTES)
        self._shard.optimize()

    @_unpanicked
    def finish(self, *, purge: bool) -> None:
        """Closes the shard and leaves its files. With `purge`, they hold no deleted point."""
        if purge:
            self._shut()
            self._open(purging=True)
            self.compact()
        self._shard.flush()
        self._shut()

    def delete(self, scope_key: int, episode_keys: Sequence[int]) -> None:
        self._delete(edge.FieldCondition("episode", match=edge.MatchAny(list(episode_keys))))

    @_unpanicked
    def add(self, scope_key: int, points: Sequence[Point]) -> None:
        _require_room(self.folder.path, 8 * self.dimensions * len(points))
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
        # In one batch, keyword searches of a kind share the counting of its points.
        requests = [_request(scope_key, search, secret) for search in searches]
        results = self._shard.query_batch(edge.QueryBatchRequest(requests)) if requests else []
        return [{int(hit.id): hit.score for hit in hits} for hits in results]

    def drop(self, scope_key: int) -> None:
        self._delete(edge.FieldCondition("tenant", match=edge.MatchAny(tenants(scope_key))))

    @_unpanicked
    def close(self) -> None:
        self.folder.remove()  # first, so that nothing is written out only to be deleted
        self._shut()

    def _shut(self) -> None:
        was_open, self._is_open = self._is_open, False
        if was_open:
            self._shard.close()

    @_unpanicked
    def _delete(self, condition: edge.FieldCondition) -> None:
        _require_room(self.folder.path)
        matching = edge.Filter(must=[condition])
        self._shard.update(edge.UpdateOperation.delete_points_by_filter(matching))


def _config(dimensions: int, *, purging: bool) -> edge.EdgeConfig:
    # The ledger keeps vectors at half precision too. With no graph, every search is exact.
    dense = edge.EdgeVectorParams(
        dimensions,
        edge.Distance.Dot,
        datatype=edge.VectorStorageDatatype.Float16,
        hnsw_config=edge.HnswIndexConfig(0, 4, 2**30, max_indexing_threads=1, payload_m=0),
        memory=edge.Memory.Cold,
    )
    sparse = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf, memory=edge.Memory.Cold)
    return edge.EdgeConfig(
        vectors={"dense": dense},
        sparse_vectors={"keywords": sparse},
        optimizers=edge.EdgeOptimizersConfig(
            deleted_threshold=0.0 if purging else 0.2,
            vacuum_min_vector_number=0 if purging else 1_000,
            default_segment_number=1,
            max_segment_size=_SEGMENT_KILOBYTES,
            indexing_threshold=1,
        ),
        max_search_threads=1,  # more hang after a fork
        wal_enabled=False,
    )


def _indexes() -> dict[str, Any]:
    on_disk = edge.Memory.Cold
    return {
        "tenant": edge.KeywordIndexParams(is_tenant=True, memory=on_disk),
        "episode": edge.IntegerIndexParams(lookup=True, range=False, memory=on_disk),
        "at": edge.FloatIndexParams(memory=on_disk),
        "marks": edge.KeywordIndexParams(memory=on_disk),
    }


def _require_room(folder: Path, needed: int = 0) -> None:
    """Never an `OSError`, which a read of the ledger that is under way would take for its own."""
    try:
        free = shutil.disk_usage(folder).free
    except OSError as error:
        raise RuntimeError(f"the shard's folder has gone ({error.strerror})") from error
    if free < _SPARE_BYTES + needed:
        raise RuntimeError(f"the disk has under {_SPARE_BYTES >> 20} MB to spare")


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
