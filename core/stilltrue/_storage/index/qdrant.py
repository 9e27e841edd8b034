"""The server engine: one collection, with every scope's points and its cursor."""

import os
import re
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from stilltrue._storage.index.engine import (
    Cursor,
    Embedding,
    Keywords,
    Point,
    Search,
    UnreachableError,
    payload_of,
    tenant,
    tenants,
)
from stilltrue._storage.ledger.changes import Position
from stilltrue._storage.records import StoredScope
from stilltrue.errors import StoreError
from stilltrue.servers import Qdrant

_DENSE, _KEYWORDS = "dense", "keywords"
# Qdrant Cloud refuses a filter on a field with no index.
_INDEXED: dict[str, models.KeywordIndexParams | models.PayloadSchemaType] = {
    "tenant": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "episode": models.PayloadSchemaType.INTEGER,
    "at": models.PayloadSchemaType.FLOAT,
    "marks": models.PayloadSchemaType.KEYWORD,
    "position": models.PayloadSchemaType.KEYWORD,
}
_OLDEST_SERVER = (1, 19)  # the first to take keyword rarity from one tenant
_LAYOUT = 2  # raise it when points are made otherwise, and collections are filled again
_BATCH_BYTES = 8_000_000  # a server takes 32 MB
_BATCH_POINTS = 512
_NUMBER_BYTES = 26  # the longest that JSON writes one

# The default ordering may swap two writes, and a cursor must never pass its points.
_IN_ORDER: dict[str, Any] = {"wait": True, "ordering": models.WriteOrdering.MEDIUM}
_CURSORS = "cursors"

# The client's local mode is not safe for threads, and several stores may share one client.
_local_mode = threading.RLock()


class QdrantEngine:
    def __init__(self, settings: Qdrant, store_id: str) -> None:
        self._settings = settings
        self._store_id = store_id
        self._name = settings.collection or f"stilltrue-{store_id}"
        self._closed = False
        server = settings.server
        self._client = _connect(server, settings) if isinstance(server, str) else server
        options = self._client.init_options
        self._is_local = options.get("location") == ":memory:" or options.get("path") is not None

    def prepare(self, embedding: Embedding) -> None:
        """Makes the collection, or makes it again if it was for another embedder or layout."""
        made_by = "{} {}".format(*embedding)
        wanted = {"stilltrue": self._store_id, "embedder": made_by, "layout": _LAYOUT}
        with self._asking() as client:
            _require_version(client.info().version)
            indexed: set[str] = set()
            found = client.collection_exists(self._name) and client.get_collection(self._name)
            recorded = (found.config.metadata or {}) if found else {}
            if found and recorded.get("stilltrue") != self._store_id:
                raise StoreError(
                    f"The Qdrant collection {self._name!r} is not this store's. "
                    "Name another, or delete it if nothing uses it."
                )
            if found and all(recorded.get(name) == value for name, value in wanted.items()):
                indexed = set(found.payload_schema)
            else:
                if found:
                    client.delete_collection(self._name)
                client.create_collection(self._name, metadata=wanted, **self._layout(embedding))
            for field, schema in _INDEXED.items():
                if field not in indexed and not self._is_local:
                    client.create_payload_index(self._name, field, schema, **_IN_ORDER)

    def search(self, scope: StoredScope, searches: Sequence[Search]) -> list[dict[int, float]]:
        queries = [_query(scope, search) for search in searches]
        with self._asking() as client:
            answers = client.query_batch_points(self._name, queries) if queries else []
        return [{int(hit.id): hit.score for hit in answer.points} for answer in answers]

    def replace(self, scope_key: int, episode_keys: Sequence[int], points: Sequence[Point]) -> None:
        """Writes before it deletes, so that another host's search never finds a gap."""
        for batch in batches(scope_key, points):
            with self._asking() as client:
                client.upsert(self._name, batch, **_IN_ORDER)
        if episode_keys:
            self._delete(_left_over(episode_keys, points))

    def clear(self, scope_key: int) -> None:
        self._delete(_in_scope(scope_key))

    def drop(self, scope_key: int) -> None:
        # The cursor goes last: it is how an unfinished drop is found.
        self.clear(scope_key)
        self._delete(models.Filter(must=[self._is_cursor(scope_key)]))

    def cursor(self, scope_key: int) -> Cursor | None:
        with self._asking() as client:
            found = client.retrieve(self._name, [self._cursor_id(scope_key)])
        return _cursor(found[0]) if found else None

    def cursors(self) -> Iterator[Cursor]:
        matching, offset = models.Filter(must=[_equals("tenant", _CURSORS)]), None
        while True:
            with self._asking() as client:
                found, offset = client.scroll(self._name, matching, limit=500, offset=offset)
            yield from map(_cursor, found)
            if offset is None:
                return

    def place(self, cursor: Cursor) -> None:
        payload = {
            "tenant": _CURSORS,
            "scope": cursor.scope_key,
            "stamp": cursor.stamp,
            "position": _text(cursor.position),
        }
        point = models.PointStruct(id=self._cursor_id(cursor.scope_key), vector={}, payload=payload)
        with self._asking() as client:
            client.upsert(self._name, [point], **_IN_ORDER)

    def advance(self, cursor: Cursor, to: Position) -> None:
        """Does nothing if the cursor has moved, as when the collection was swapped meanwhile."""
        unmoved = _equals("position", _text(cursor.position))
        matching = models.Filter(must=[self._is_cursor(cursor.scope_key), unmoved])
        with self._asking() as client:
            client.set_payload(self._name, {"position": _text(to)}, matching, **_IN_ORDER)

    def close(self) -> None:
        self._closed = True
        if isinstance(self._settings.server, str):  # a client that was passed in stays open
            self._client.close()

    @contextmanager
    def _asking(self) -> Iterator[QdrantClient]:
        if self._closed:
            raise UnreachableError("The index was closed. It goes on when it is next opened.")
        try:
            with _local_mode if self._is_local else nullcontext():
                yield self._client
        except StoreError:
            raise
        except Exception as error:
            raise _explained(error) from error

    def _layout(self, embedding: Embedding) -> dict[str, Any]:
        dense = models.VectorParams(size=embedding.dimensions, distance=models.Distance.DOT)
        sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
        return {
            "vectors_config": {_DENSE: dense},
            "sparse_vectors_config": {_KEYWORDS: sparse},
            # One graph a tenant and none over all, because no search crosses tenants.
            "hnsw_config": models.HnswConfigDiff(m=0, payload_m=16),
            # Rarity is counted in each shard apart, so only one gives the embedded index's scores.
            "shard_number": self._settings.shards or 1,
            "replication_factor": self._settings.replicas,
        }

    def _delete(self, matching: models.Filter) -> None:
        with self._asking() as client:
            client.delete(self._name, matching, **_IN_ORDER)

    def _cursor_id(self, scope_key: int) -> str:
        return str(uuid.uuid5(uuid.UUID(self._store_id), str(scope_key)))

    def _is_cursor(self, scope_key: int) -> models.HasIdCondition:
        return models.HasIdCondition(has_id=[self._cursor_id(scope_key)])


def _connect(url: str, settings: Qdrant) -> QdrantClient:
    key = (settings.api_key or os.environ.get("QDRANT_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):  # the HTTP library's own refusal would quote it
        raise StoreError("The Qdrant API key holds a character that can't be sent. Check it.")
    try:
        # For a URL with no port. The client's own choice is wrong behind an HTTPS proxy.
        port = 443 if url.startswith("https://") else 6333
        return QdrantClient(
            url=url,
            port=port,
            api_key=key or None,
            timeout=settings.timeout,
            check_compatibility=False,
        )
    except ValueError as error:
        raise StoreError(f"The Qdrant URL can't be used: {error}. Check it.") from error


def _require_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_SERVER:
        raise StoreError(
            f"The Qdrant server is version {version}, where one scope's words would move "
            f"another's scores. Upgrade it to {_OLDEST_SERVER[0]}.{_OLDEST_SERVER[1]} or later."
        )


def _explained(error: Exception) -> StoreError:
    if isinstance(error, ResponseHandlingException):
        return UnreachableError(
            f"The Qdrant server can't be reached: {str(error.source) or 'no answer'}. "
            "Check that it is up; the index then catches up by itself."
        )
    if not isinstance(error, UnexpectedResponse):
        return StoreError(f"Qdrant failed: {type(error).__name__}: {error}. Check the server.")
    if error.status_code in (401, 403):
        return StoreError(
            f"The Qdrant server refused the API key ({error.status_code}). "
            "Set QDRANT_API_KEY to one that may write to the collection."
        )
    return StoreError(
        f"The Qdrant server answered {error.status_code}: "
        f"{error.content[:300].decode(errors='replace')}. "
        "Check that it is healthy."
    )


def _equals(field: str, value: str) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchValue(value=value))


def _among(field: str, values: list[str]) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchAny(any=values))


def _in_scope(scope_key: int) -> models.Filter:
    return models.Filter(must=[_among("tenant", tenants(scope_key))])


def _left_over(episode_keys: Sequence[int], kept: Sequence[Point]) -> models.Filter:
    """The points of those episodes, other than the ones kept."""
    episodes = models.FieldCondition(key="episode", match=models.MatchAny(any=list(episode_keys)))
    spared = models.HasIdCondition(has_id=[point.key for point in kept])
    return models.Filter(must=[episodes], must_not=[spared] if kept else None)


def batches(scope_key: int, points: Sequence[Point]) -> Iterator[list[models.PointStruct]]:
    batch: list[models.PointStruct] = []
    size = 0
    for point in points:
        numbers = 2 * len(point.keywords.indices) + (0 if point.dense is None else len(point.dense))
        batch.append(_point(scope_key, point))
        size += _NUMBER_BYTES * (numbers + 10 + 2 * len(point.marks))
        if size >= _BATCH_BYTES or len(batch) == _BATCH_POINTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _query(scope: StoredScope, search: Search) -> models.QueryRequest:
    own = _equals("tenant", tenant(scope.key, search.kind))
    conditions: list[models.Condition] = [own]
    conditions += [_among("marks", marks) for marks in search.marks(scope.secret)]
    if search.since is not None or search.until is not None:
        period = models.Range(gte=search.since, lte=search.until)
        conditions.append(models.FieldCondition(key="at", range=period))
    request = models.QueryRequest(filter=models.Filter(must=conditions), limit=search.limit)
    if isinstance(search.query, Keywords):
        rarity = models.IdfCorpusParams(corpus=models.Filter(must=[own]))
        request.query, request.using = _sparse(search.query), _KEYWORDS
        request.params = models.SearchParams(idf=rarity)
    else:
        request.query, request.using = search.query.tolist(), _DENSE
    return request


def _point(scope_key: int, point: Point) -> models.PointStruct:
    vectors: dict[str, models.Vector] = {_KEYWORDS: _sparse(point.keywords)}
    if point.dense is not None:
        vectors[_DENSE] = point.dense.tolist()
    return models.PointStruct(id=point.key, vector=vectors, payload=payload_of(scope_key, point))


def _sparse(keywords: Keywords) -> models.SparseVector:
    return models.SparseVector(indices=keywords.indices, values=keywords.values)


def _text(position: Position) -> str:
    return "{}:{}".format(*position)


def _cursor(record: models.Record) -> Cursor:
    payload = record.payload or {}
    position = Position(*map(int, payload["position"].split(":")))
    return Cursor(payload["scope"], payload["stamp"], position)
