"""The server engine: one collection, with every scope's points and its cursor."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from qdrant_client import models

from stilltrue.errors import StoreError
from stilltrue.index import qdrant_requests as requests
from stilltrue.index.engine import Cursor, Embedding, Point, Search
from stilltrue.index.qdrant_connection import QdrantConnection
from stilltrue.ledger.feed import Position
from stilltrue.servers import Qdrant

# The default ordering may swap two writes, and a cursor must never pass its points.
_IN_ORDER: dict[str, Any] = {"wait": True, "ordering": models.WriteOrdering.MEDIUM}
_CURSORS = "cursors"


class QdrantEngine:
    def __init__(self, settings: Qdrant, store_id: str) -> None:
        self._settings = settings
        self._store_id = store_id
        self._name = settings.collection or f"stilltrue-{store_id}"
        self._connection = QdrantConnection(settings)

    def prepare(self, embedding: Embedding) -> None:
        """Makes the collection, or makes it again if it was for another embedder."""
        wanted = {"stilltrue": self._store_id, "embedder": "{} {}".format(*embedding)}
        with self._connection.client() as client:
            indexed: set[str] = set()
            found = client.collection_exists(self._name) and client.get_collection(self._name)
            recorded = (found.config.metadata or {}) if found else {}
            if found and recorded.get("stilltrue") != self._store_id:
                raise StoreError(
                    f"The Qdrant collection {self._name!r} is not this store's. "
                    "Name another, or delete it if nothing uses it."
                )
            if found and recorded.get("embedder") == wanted["embedder"]:
                indexed = set(found.payload_schema)
            else:
                if found:
                    client.delete_collection(self._name)
                client.create_collection(self._name, metadata=wanted, **self._layout(embedding))
            for field, schema in requests.INDEXED.items():
                if field not in indexed and not self._connection.is_local:
                    client.create_payload_index(self._name, field, schema, **_IN_ORDER)

    def search(self, scope_key: int, searches: Sequence[Search]) -> list[dict[int, float]]:
        queries = [requests.query(scope_key, search) for search in searches]
        with self._connection.client() as client:
            answers = client.query_batch_points(self._name, queries) if queries else []
        return [{int(hit.id): hit.score for hit in answer.points} for answer in answers]

    def replace(self, scope_key: int, episode_keys: Sequence[int], points: Sequence[Point]) -> None:
        """Writes before it deletes, so that another host's search never finds a gap."""
        for batch in requests.batches(scope_key, points):
            with self._connection.client() as client:
                client.upsert(self._name, batch, **_IN_ORDER)
        if episode_keys:
            self._delete(requests.left_over(episode_keys, points))

    def clear(self, scope_key: int) -> None:
        self._delete(requests.in_scope(scope_key))

    def drop(self, scope_key: int) -> None:
        # The cursor goes last: it is how an unfinished drop is found.
        self.clear(scope_key)
        self._delete(models.Filter(must=[self._is_cursor(scope_key)]))

    def cursor(self, scope_key: int) -> Cursor | None:
        with self._connection.client() as client:
            found = client.retrieve(self._name, [self._cursor_id(scope_key)])
        return _cursor(found[0]) if found else None

    def cursors(self) -> Iterator[Cursor]:
        matching, offset = models.Filter(must=[requests.equals("tenant", _CURSORS)]), None
        while True:
            with self._connection.client() as client:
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
        with self._connection.client() as client:
            client.upsert(self._name, [point], **_IN_ORDER)

    def advance(self, cursor: Cursor, to: Position) -> None:
        """Does nothing if the cursor has moved, as when the collection was swapped meanwhile."""
        unmoved = requests.equals("position", _text(cursor.position))
        matching = models.Filter(must=[self._is_cursor(cursor.scope_key), unmoved])
        with self._connection.client() as client:
            client.set_payload(self._name, {"position": _text(to)}, matching, **_IN_ORDER)

    def close(self) -> None:
        self._connection.close()

    def _layout(self, embedding: Embedding) -> dict[str, Any]:
        dense = models.VectorParams(size=embedding.dimensions, distance=models.Distance.DOT)
        sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
        return {
            "vectors_config": {requests.DENSE: dense},
            "sparse_vectors_config": {requests.KEYWORDS: sparse},
            # One graph a tenant and none over all, because no search crosses tenants.
            "hnsw_config": models.HnswConfigDiff(m=0, payload_m=16),
            "shard_number": self._settings.shards,
            "replication_factor": self._settings.replicas,
        }

    def _delete(self, matching: models.Filter) -> None:
        with self._connection.client() as client:
            client.delete(self._name, matching, **_IN_ORDER)

    def _cursor_id(self, scope_key: int) -> str:
        return str(uuid.uuid5(uuid.UUID(self._store_id), str(scope_key)))

    def _is_cursor(self, scope_key: int) -> models.HasIdCondition:
        return models.HasIdCondition(has_id=[self._cursor_id(scope_key)])


def _text(position: Position) -> str:
    return "{}:{}".format(*position)


def _cursor(record: models.Record) -> Cursor:
    payload = record.payload or {}
    position = Position(*map(int, payload["position"].split(":")))
    return Cursor(payload["scope"], payload["stamp"], position)
