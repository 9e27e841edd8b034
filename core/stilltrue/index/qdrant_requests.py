"""Points, filters and queries in the Qdrant client's models."""

from collections.abc import Iterator, Sequence

from qdrant_client import models

from stilltrue.index.engine import Keywords, Point, Search, payload_of, tenant

DENSE, KEYWORDS = "dense", "keywords"
# Qdrant Cloud refuses a filter on a field with no index.
INDEXED: dict[str, models.KeywordIndexParams | models.PayloadSchemaType] = {
    "tenant": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    "episode": models.PayloadSchemaType.INTEGER,
    "at": models.PayloadSchemaType.FLOAT,
    "position": models.PayloadSchemaType.KEYWORD,
}
_BATCH_BYTES = 8_000_000  # a server takes 32 MB
_BATCH_POINTS = 512
_NUMBER_BYTES = 26  # the longest that JSON writes one


def equals(field: str, value: str) -> models.FieldCondition:
    return models.FieldCondition(key=field, match=models.MatchValue(value=value))


def in_scope(scope_key: int) -> models.Filter:
    tenants = [tenant(scope_key, kind) for kind in ("passage", "claim")]
    condition = models.FieldCondition(key="tenant", match=models.MatchAny(any=tenants))
    return models.Filter(must=[condition])


def left_over(episode_keys: Sequence[int], kept: Sequence[Point]) -> models.Filter:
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
        size += _NUMBER_BYTES * (numbers + 10)
        if size >= _BATCH_BYTES or len(batch) == _BATCH_POINTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def query(scope_key: int, search: Search) -> models.QueryRequest:
    own = equals("tenant", tenant(scope_key, search.kind))
    conditions: list[models.Condition] = [own]
    if search.since is not None or search.until is not None:
        period = models.Range(gte=search.since, lte=search.until)
        conditions.append(models.FieldCondition(key="at", range=period))
    request = models.QueryRequest(filter=models.Filter(must=conditions), limit=search.limit)
    if isinstance(search.query, Keywords):
        rarity = models.IdfCorpusParams(corpus=models.Filter(must=[own]))
        request.query, request.using = _sparse(search.query), KEYWORDS
        request.params = models.SearchParams(idf=rarity)
    else:
        request.query, request.using = search.query.tolist(), DENSE
    return request


def _point(scope_key: int, point: Point) -> models.PointStruct:
    vectors: dict[str, models.Vector] = {KEYWORDS: _sparse(point.keywords)}
    if point.dense is not None:
        vectors[DENSE] = point.dense.tolist()
    return models.PointStruct(id=point.key, vector=vectors, payload=payload_of(scope_key, point))


def _sparse(keywords: Keywords) -> models.SparseVector:
    return models.SparseVector(indices=keywords.indices, values=keywords.values)
